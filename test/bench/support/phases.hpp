#pragma once

// The work that every peer does, written once.

#include "support/workload.hpp"

#include <algorithm>
#include <thread>

namespace bench {

/// A population of timers on some library's loop.
template <class Loop>
concept event_loop = requires(Loop loop, step next, time_point origin, void (*work)()) {
  loop.turn(work);  // Does the work, then runs what is ready without blocking.
  loop.without_running(work);
  loop.arm(next);
  loop.arm_from(origin, next);  // `origin` is the start of the work, which the C loops cache.
  loop.rearm(next);
  loop.cancel(next);
  loop.fired();
  loop.live();  // Timers that are still pending, counted from evidence.
};

inline constexpr std::size_t operations_per_turn = 256;

template <event_loop Loop, class Operation>
void play(Loop& loop, steps work, Operation operation, std::size_t per_turn = operations_per_turn) {
  while (!work.empty()) {
    const steps batch = work.first(std::min(per_turn, work.size()));
    loop.turn([&] {
      for (const step next : batch) operation(next);
    });
    work = work.subspan(batch.size());
  }
}

template <event_loop Loop>
void arm_all(Loop& loop, steps work) {
  play(loop, work, [&](step next) { loop.arm(next); });
}

template <event_loop Loop>
void rearm_all(Loop& loop, steps work, std::size_t per_turn = operations_per_turn) {
  play(loop, work, [&](step next) { loop.rearm(next); }, per_turn);
}

template <event_loop Loop>
void cancel_all(Loop& loop, steps work) {
  play(loop, work, [&](step next) { loop.cancel(next); });
}

template <event_loop Loop>
void check_pending(const Loop& loop, std::size_t count) {
  check(loop.live() == count && loop.fired() == 0,
        "every replaced or cancelled wait ended, and no other");
}

/// Times re-arms, after a quarter as many to warm up.
template <event_loop Loop>
double rearm_ns(Loop& loop, steps work, std::size_t per_turn = operations_per_turn) {
  const std::size_t pending = loop.live();
  const std::size_t warm_up = work.size() / 5;
  rearm_all(loop, work.first(warm_up), per_turn);
  const double spent = cpu_ns([&] { rearm_all(loop, work.subspan(warm_up), per_turn); });
  check_pending(loop, pending);
  return per(spent, work.size() - warm_up);
}

/// Deadlines within 20 ms, which start late enough for `count` timers to be armed before.
inline delays burst_window(std::size_t count, std::chrono::nanoseconds per_arm = 500ns) {
  const auto lead = 2ms + std::chrono::ceil<microseconds>(per_arm * static_cast<long>(count));
  return {lead, lead + 20ms};
}

/// Arms idle timers, keeps away from the loop until all are due, and has `meter` time their expiry.
template <event_loop Loop, class Meter>
void burst(Loop& loop, steps work, delays window, Meter meter) {
  const std::size_t goal = loop.fired() + work.size();
  time_point origin;
  loop.without_running([&] {
    origin = steady::now();
    for (const step next : work) loop.arm_from(origin, next);
  });
  // libevent's coarse clock and the wheel's tick can both trail by a few milliseconds.
  std::this_thread::sleep_until(origin + window.most + 5ms);
  const time_point give_up = steady::now() + 30s;
  meter([&] {
    while (loop.fired() < goal && steady::now() < give_up) loop.turn([] {});
  });
  check(loop.fired() == goal, "every timer of the burst fired once");
}

}  // namespace bench
