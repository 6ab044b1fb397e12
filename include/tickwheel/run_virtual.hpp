#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/detail/virtual_time/virtual_run.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include TICKWHEEL_ASIO_HEADER(executor_work_guard.hpp)
#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <cstddef>
#include <optional>

namespace tickwheel {

/// Runs what is ready, jumps to the next deadline, and repeats until a handler calls `stop()`, or
/// no finite deadline is left but those in the background. Returns the number of Asio handlers run.
///
/// It waits in real time only while a `time_hold` exists, and for `wheel_options::settle_time`.
///
/// It runs every context that shares `io`'s `virtual_clock`, all on this thread, and returns when
/// any of them is stopped. It restarts each first, and leaves it ready to run again unless a
/// handler stopped it.
///
/// Throws `std::logic_error` unless the service has `wheel_options::virtual_time`.
inline std::size_t run_virtual(detail::asio::io_context& io) {
  return detail::virtual_run(io).to(std::nullopt);
}

/// As `run_virtual`, but only up to `end`, where it leaves the clock unless a handler calls
/// `stop()`. If `end` has passed, it runs what is ready.
inline std::size_t run_virtual_until(detail::asio::io_context& io, clamped_time_point end) {
  return detail::virtual_run(io).to(end);
}

/// As `run_virtual_until`, for `span` from now. Throws `std::invalid_argument` if that is negative.
inline std::size_t run_virtual_for(detail::asio::io_context& io, clamped_duration span) {
  detail::require(span.count() >= 0, "run_virtual_for's span", span, "zero or more");
  const detail::time_point start = detail::driver_of(io.get_executor()).core().clock().now();
  return run_virtual_until(io, detail::later_by(start, span));
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
