#pragma once

#include "model/map_actor.hpp"
#include "model/timer_actors.hpp"
#include "model/tool_actors.hpp"

namespace model {

/// Runs the program that `bytes` spell, and returns how many completions it checked.
/// Throws `std::logic_error` naming the promise that the library broke.
inline std::size_t run_program(std::span<const std::uint8_t> bytes) {
  world w{choices(bytes)};
  std::tuple<timer_actor, idle_actor, wall_actor, ticker_actor, limit_actor, task_actor,
             queue_actor, reaper_actor, map_actor>
      actors;
  const auto act = [&] {
    // Plain timers get the spare numbers.
    std::size_t chosen = w.pick.below(12);
    if (chosen >= std::tuple_size_v<decltype(actors)>) chosen = 0;
    std::apply([&](auto&... actor) { ((chosen-- == 0 ? actor.act(w) : void()), ...); }, actors);
  };
  w.act_inside = [&] {
    for (std::size_t n = w.pick.below(3); n != 0; --n) act();
  };
  while (!w.pick.exhausted()) {
    switch (w.pick.below(8)) {
      case 0:
        w.wheel.advance(w.pick.positive_delay());
        break;
      case 1:
        w.io.restart();
        w.io.poll_one();
        break;
      case 2:
        w.poll();
        w.books.audit();
        break;
      default:
        act();
    }
  }
  w.run();
  w.books.audit();
  std::apply([&](auto&... actor) { (actor.finish(w), ...); }, actors);
  w.advance(std::chrono::hours::max());
  w.books.audit();
  expect(w.pending() == 0 && w.io.stopped(), "nothing is left pending, and run() may return");
  return w.books.payments;
}

}  // namespace model
