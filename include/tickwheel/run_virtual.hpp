#pragma once

#include <tickwheel/wheel_timer_service.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>

#include <cstddef>

namespace tickwheel {

/// Runs what is ready, jumps to the next deadline, and repeats until no finite deadline is left or
/// a handler calls `stop()`. It never waits for I/O. Returns the number of Asio handlers run.
///
/// Restarts `io` first, and leaves it ready to run again unless a handler stopped it.
/// Throws `std::logic_error` unless the service has `wheel_options::virtual_time`.
inline std::size_t run_virtual(boost::asio::io_context& io) {
  detail::engine& core = detail::driver_of(io.get_executor()).core();
  core.require_virtual_time();
  io.restart();
  // With work held, only `stop()` can stop the context.
  auto work = boost::asio::make_work_guard(io);
  std::size_t handlers = io.poll();
  while (!io.stopped() && core.advance_to_next_event()) handlers += io.poll();
  const bool stopped = io.stopped();
  work.reset();
  if (!stopped) io.restart();
  return handlers;
}

}  // namespace tickwheel
