// Sleeps for an hour of virtual time on what it takes for Asio's own timer.

#include <tickwheel/run_virtual.hpp>

#include "either_asio.hpp"

// In unreplaced.cpp.
bool use_timer(asio::steady_timer& timer);
bool use_own_timer(asio::io_context& io);

int main() {
  asio::io_context io;
  asio::make_service<tickwheel::wheel_timer_service>(
      io, tickwheel::wheel_options{.virtual_time = true});
  asio::steady_timer timer(io, std::chrono::hours(1));
  bool fired = false;
  timer.async_wait([&fired](error_code ec) { fired = !ec; });
  tickwheel::run_virtual(io);
#if defined(WITH_UNREPLACED)
  if (!use_own_timer(io)) return 1;
#elif defined(SHARES_A_TIMER)
  if (!use_timer(timer)) return 1;
#endif
  return fired ? 0 : 1;
}
