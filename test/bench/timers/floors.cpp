// The least that an operation could cost here: what it cannot do without, and nothing else.

#include "support/asio_loop.hpp"

#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/idle_timer.hpp>
#include <tickwheel/task_handle.hpp>

#include <array>
#include <atomic>
#include <memory>

namespace bench {
namespace {

namespace platform = tickwheel::detail::platform;
constexpr auto relaxed = std::memory_order_relaxed;

/// As large as `Original`, so that it misses the caches as often.
template <class Original>
struct stand_in {
  void store(time_point when) { stamp.store(when, relaxed); }

  /// Reads the object as well, as anything must that has to find its service or its limit.
  template <std::invocable Clock>
  void update(Clock now) {
    platform::prefetch(this);
    const time_point read = now();
    store(std::max(read, stamp.load(relaxed)));
  }

  std::atomic<time_point> stamp;
  std::array<std::byte, sizeof(Original) - sizeof(stamp)> rest{};
};

template <class Object, std::invocable<Object&> Operation>
double on_random(std::vector<Object>& objects, Operation operation) {
  const script picks = at_random(objects.size(), scaled(2 * million));
  const double spent = cpu_ns([&] {
    for (const step next : picks) operation(objects[next.timer]);
  });
  return per(spent, picks.size());
}

figures touch(std::size_t count) {
  std::vector<stand_in<tickwheel::idle_timer>> objects(count);
  const time_point start = steady::now();
  return {{"store", on_random(objects, [&](auto& object) { object.store(start); })},
          {"clock", on_random(objects, [](auto& object) { object.update(platform::coarse_now); })}};
}

figures deadline(std::size_t count) {
  std::vector<stand_in<wheel_timer>> objects(count);
  return {{"clock", on_random(objects, [](auto& object) { object.update(steady::now); })}};
}

/// A handle, and then the task that it points at.
figures task(std::size_t count) {
  using object = stand_in<tickwheel::detail::task>;
  std::vector<std::unique_ptr<object>> handles(count);
  for (auto& handle : handles) handle = std::make_unique<object>();
  return {{"clock", on_random(handles, [](auto& handle) { handle->update(steady::now); })}};
}

/// One wake-up for each millisecond, shared among the timers that it would fire.
figures wakeup(std::size_t per_second) {
  const std::size_t ticks = scaled(1000);
  asio::io_context io(1);
  steady_timer timer(io, steady::now());
  std::size_t woken = 0;
  const std::function<void(error_code)> again = [&](error_code) {
    if (woken++ == ticks) return;
    timer.expires_at(timer.expiry() + 1ms);
    timer.async_wait([&again](error_code ec) { again(ec); });
  };
  again({});
  const double spent = cpu_ns([&] { io.run(); });
  check(woken == ticks + 1, "every wake-up came");
  return {{"expire", per(spent, ticks * per_second / 1000)}};
}

const suite registered([] {
  for (const std::size_t count : {1'000UL, 100'000UL, million}) add("floor/touch", count, touch);
  for (const std::size_t count : {1'000UL, 100'000UL, million, 10 * million}) {
    add("floor/deadline", count, deadline);
  }
  add("floor/task", million, task);
  add("floor/wakeup", 50'000, wakeup);
});

}  // namespace
}  // namespace bench
