// How late things run: alone, and beside the heaviest work that a wheel can have.

#include "service/probes.hpp"
#include "support/phases.hpp"

#include <tickwheel/idle_timer.hpp>

namespace bench {
namespace {

template <class Timer>
figures punctuality(std::size_t delay_us) {
  asio_loop<Timer> loop(1);
  Timer& timer = loop.timers[0];
  std::vector<double> late;
  for (std::size_t left = scaled(delay_us > 1000 ? 25 : 200); left != 0; --left) {
    timer.expires_after(microseconds(delay_us));
    timer.async_wait([&](error_code ec) {
      check(!ec && steady::now() >= timer.expiry(), "the timer fired, and not early");
      late.push_back(to_ns(steady::now() - timer.expiry()));
    });
    loop.io.restart();
    loop.io.run();
  }
  return {{"median", quantile(late, 0.5)}, {"p99", quantile(late, 0.99)}};
}

template <class Timer>
figures no_load(std::size_t /*count*/) {
  asio::io_context io(1);
  const time_point end = steady::now() + 500ms;
  return probes<Timer>(io).run_until([&] { return steady::now() >= end; });
}

template <class Timer>
figures expire_together(std::size_t count) {
  const microseconds lead = burst_window(count).least + 100ms;
  const script due = shuffled(count, count, {lead, lead});
  asio_loop<Timer> loop(count);
  probes<Timer> beside(loop.io);
  const time_point origin = steady::now();
  for (const step next : due) loop.arm_from(origin, next);
  return beside.run_until([&] { return loop.fired() == count; });
}

figures cascade(std::size_t count) {
  // The middle of a second-level slot that is still far off once all are armed.
  const tickwheel::wheel_options options;
  const auto turn =
      std::chrono::ceil<microseconds>(options.tick * static_cast<long>(options.slots));
  const microseconds slot = turn * ((burst_window(count).least / turn) + 3);
  const script due = shuffled(count, count, {slot + turn / 4, slot + turn / 2});
  asio_loop<wheel_timer> loop(0);
  const time_point origin = steady::now();
  loop.timers.reserve(count);
  for (std::size_t i = 0; i < count; ++i) loop.timers.emplace_back(loop.io);
  for (const step next : due) loop.arm_from(origin, next);

  const auto moved = [&] { return loop.service().stats().cascade_moves >= count; };
  figures result = probes<wheel_timer>(loop.io).run_until(moved);
  check(loop.fired() == 0, "the cascade ended before the first deadline");
  return result;
}

figures move_touched(std::size_t count) {
  constexpr auto limit = 2s;
  const script order = shuffled(count, count);
  tally waits;
  asio::io_context io(1);
  std::vector<tickwheel::idle_timer> timers;
  timers.reserve(count);
  for (std::size_t i = 0; i < count; ++i) timers.emplace_back(io, limit);
  const auto touch_all = [&] {
    for (tickwheel::idle_timer& timer : timers) timer.touch();
  };

  // Touching is quick, so this packs the deadlines into a few ticks.
  touch_all();
  const time_point first_deadline = steady::now() + limit;
  for (const step next : order) timers[next.timer].async_wait(waits.handler());
  std::this_thread::sleep_until(first_deadline - 1100ms);
  touch_all();

  const auto& service = asio::use_service<tickwheel::wheel_timer_service>(io);
  figures result = probes<wheel_timer>(io).run_until(
      [&] { return service.stats().cascade_moves >= count && steady::now() > first_deadline; });
  check(waits.live() == count, "every touched timer moved, and none fired");
  return result;
}

template <class Timer>
void add_timer() {
  for (const std::size_t delay_us : {100UL, 1000UL, 20'000UL}) {
    add_for<Timer>("punctuality", delay_us, punctuality<Timer>);
  }
  add_for<Timer>("stall_none", 0, no_load<Timer>);
  add_for<Timer>("stall_expire", million, expire_together<Timer>);
}

const suite registered([] {
  add_timer<wheel_timer>();
  add_timer<steady_timer>();
  add_for<wheel_timer>("stall_cascade", million, cascade);
  add_for<wheel_timer>("stall_touched", million, move_touched);
});

}  // namespace
}  // namespace bench
