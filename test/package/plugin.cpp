// Built twice, as shared objects with hidden symbols, under two names for PLUGIN.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/delay_queue.hpp>
#include <tickwheel/error.hpp>

#include <boost/asio/detached.hpp>

#if !defined(PLUGIN)
#define PLUGIN first_plugin
#endif

/// Starts a wait, makes a queue, and returns how many waits are pending.
[[gnu::visibility("default")]] std::size_t PLUGIN(
    boost::asio::io_context& io, boost::system::error_code& ec,
    std::unique_ptr<tickwheel::delay_queue<int>>& queue) {
  queue = std::make_unique<tickwheel::delay_queue<int>>(io);
  ec = tickwheel::error::timeout;
  tickwheel::async_sleep(io, std::chrono::hours(1), boost::asio::detached);
  return boost::asio::use_service<tickwheel::wheel_timer_service>(io).stats().pending;
}
