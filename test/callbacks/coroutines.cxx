// Does not compile: each line marked as refused gives a coroutine to a tool that would drop it.

#include <tickwheel/expiring_map.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/retry_policy.hpp>
#include <tickwheel/task_scheduler.hpp>

namespace asio = tickwheel::detail::asio;
using namespace tickwheel;

/// A type for each use, since a compiler reports each instantiation once.
template <int Use, class... Args>
struct coroutine {
  asio::awaitable<void> operator()(Args... /*args*/) const;
};

void misuse(asio::io_context& io, idle_reaper& reaper, expiring_map<int, int>& map) {
  using numbers = expiring_map<int, int>;
  using delay = std::chrono::nanoseconds;
  const std::chrono::seconds life(1);
  const numbers plain(io, life, coroutine<1, int, int>());                      // refused
  const numbers caused(io, life, coroutine<2, int, int, removal_cause>());      // refused
  map.for_each(coroutine<3, int, int>());                                       // refused
  std::as_const(map).for_each(coroutine<4, int, int>());                        // refused
  const task_scheduler tasks({}, coroutine<5>());                               // refused
  const idle_watch watch = reaper.watch(coroutine<6, idle_event>());            // refused
  const retry_policy policy{.on_retry = coroutine<7, retry_failure, delay>()};  // refused
  const wheel_options options{.on_warning = coroutine<8, std::string_view>()};  // refused
}
