// What steady_timer has no counterpart for.

#include "support/asio_loop.hpp"
#include "support/heap.hpp"
#include "support/phases.hpp"
#include "uncounted/round.hpp"

#include <tickwheel/idle_timer.hpp>
#include <tickwheel/run_virtual.hpp>

#include <cmath>

namespace bench {
namespace {

using tickwheel::idle_timer;

figures reschedule(std::size_t count) {
  asio_loop<wheel_timer> loop(count, {.single_threaded = true});
  arm_all(loop, in_order(count, count));
  const std::size_t half = scaled(500'000);
  const script picks = at_random(count, 2 * half);

  const time_point start = steady::now();
  const double after = cpu_ns([&] {
    play(loop, steps(picks).first(half),
         [&](step next) { loop.timers[next.timer].reschedule_after(next.delay()); });
  });
  const step last = picks[half - 1];
  check(loop.timers[last.timer].expiry() >= start + last.delay(), "the deadline moved");

  // This reads only the coarse clock; libev reads none.
  const time_point now = steady::now();
  const double at = cpu_ns([&] {
    play(loop, steps(picks).last(half),
         [&](step next) { loop.timers[next.timer].reschedule_at(now + next.delay()); });
  });
  check_pending(loop, count);
  return {{"after", per(after, half)}, {"at", per(at, half)}};
}

figures touch(std::size_t count) {
  tally waits;
  asio::io_context io(1);
  std::vector<idle_timer> timers;
  timers.reserve(count);
  for (std::size_t i = 0; i < count; ++i) timers.emplace_back(io, 30s).async_wait(waits.handler());
  io.poll();
  const script picks = at_random(count, scaled(2 * million));
  const time_point start = steady::now();
  const double spent = cpu_ns([&] {
    for (const step next : picks) timers[next.timer].touch();
  });
  io.poll();
  check(timers[picks[0].timer].expiry() >= start + 30s && waits.live() == count,
        "touches moved deadlines and ended no wait");
  return {{"touch", per(spent, picks.size())}};
}

/// Ours over the copy without statistics. They take turns, since the machine drifts by more than
/// the difference. The timers fit in the cache, where counting weighs the most.
figures stats_cost(std::size_t count) {
  std::map<std::string, std::vector<double>> ratios;
  for (std::size_t round = 0; round < scaled(200); ++round) {
    const bool ours_first = round % 2 == 0;
    figures ours = ours_first ? short_life<asio_loop<wheel_timer>>(count) : figures();
    const figures bare = uncounted_short_life(count);
    if (!ours_first) ours = short_life<asio_loop<wheel_timer>>(count);
    for (const auto& [phase, cost] : bare) ratios[phase].push_back(ours[phase] / cost);
  }
  figures result;
  for (const auto& [phase, samples] : ratios) result[phase] = quantile(samples, 0.5);
  return result;
}

figures wakeups(std::size_t seconds) {
  const std::chrono::seconds delay(seconds);
  asio_loop<wheel_timer> loop(1, {.virtual_time = true});
  loop.timers[0].expires_after(delay);
  loop.timers[0].async_wait(loop.waits.handler());
  tickwheel::run_virtual(loop.io);
  check(loop.fired() == 1, "the timer fired");
  const tickwheel::wheel_options& options = loop.service().options();
  return {{"wakeups", static_cast<double>(loop.service().stats().wakeups)},
          {"levels", std::ceil(std::log(delay / options.tick) / std::log(options.slots))}};
}

figures with_slots(std::size_t slots, std::size_t count) {
  const script everyone = in_order(count, count);
  figures result;
  {
    const std::size_t before = heap_bytes();
    const asio_loop<wheel_timer> empty(0, {.slots = slots});
    result["empty_bytes"] = static_cast<double>(heap_bytes() - before);
  }
  {
    asio_loop<wheel_timer> loop(count, {.slots = slots});
    arm_all(loop, everyone);
    result["rearm"] = rearm_ns(loop, at_random(count, scaled(million)));
  }
  // Virtual time runs through all 90 seconds, so that expiry pays for every cascade.
  asio_loop<wheel_timer> loop(count, {.slots = slots, .virtual_time = true});
  arm_all(loop, everyone);
  result["expire"] = per(cpu_ns([&] { tickwheel::run_virtual(loop.io); }), count);
  check(loop.fired() == count, "every timer fired once");
  result["moves"] = per(loop.service().stats().cascade_moves, count);
  return result;
}

const suite registered([] {
  for (const std::size_t count : {1'000UL, 100'000UL, million, 10 * million}) {
    add("reschedule/wheel_timer", count, reschedule);
  }
  for (const std::size_t count : {1'000UL, 100'000UL, million}) {
    add("touch/idle_timer", count, touch);
  }
  add("stats/wheel_timer", 3000, stats_cost, 1);
  add("wakeups/wheel_timer", 3600, wakeups, 1);
  for (const std::size_t slots : {64UL, 256UL, 512UL, 1024UL, 4096UL}) {
    add("slots/" + std::to_string(slots), million,
        [slots](std::size_t count) { return with_slots(slots, count); });
  }
});

}  // namespace
}  // namespace bench
