#pragma once

// Instructions per operation. These exist only under callgrind, which writes a profile per phase.

#include "support/phases.hpp"

#include <initializer_list>

#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>

namespace bench {

template <event_loop Loop>
figures count_instructions(const std::string& peer, std::size_t count) {
  constexpr std::size_t sample = 20'480;
  // Only the sample is instrumented, so that building the population stays quick.
  const auto profile = [&](const char* phase, auto work) {
    const std::string label = "instructions/" + peer + "/" + std::to_string(count) + " " + phase +
                              " " + std::to_string(sample);
    CALLGRIND_START_INSTRUMENTATION;
    CALLGRIND_ZERO_STATS;
    work();
    CALLGRIND_DUMP_STATS_AT(label.c_str());
    CALLGRIND_STOP_INSTRUMENTATION;
  };
  const delays window = burst_window(sample, 20us);
  const script everyone = in_order(count, count);
  const script picks = at_random(count, 2 * sample);
  const script victims = shuffled(count, sample);
  const script due = shuffled(count, sample, window);

  Loop loop(count);
  // Filling takes many seconds here. Counting from its expected end keeps deadlines from passing.
  const time_point filled = steady::now() + (1us * static_cast<long>(count));
  play(loop, steps(everyone).first(count - sample),
       [&](step next) { loop.arm_from(filled, next); });
  profile("arm", [&] { arm_all(loop, steps(everyone).last(sample)); });
  rearm_all(loop, steps(picks).first(sample));
  profile("rearm", [&] { rearm_all(loop, steps(picks).last(sample)); });
  profile("cancel", [&] { cancel_all(loop, victims); });
  check_pending(loop, count - sample);
  burst(loop, due, window, [&](auto expire) { profile("expire", expire); });
  return {};
}

template <event_loop Loop>
void add_instructions(const std::string& peer, std::initializer_list<std::size_t> counts) {
  if (RUNNING_ON_VALGRIND == 0) return;
  const auto body = [peer](std::size_t count) { return count_instructions<Loop>(peer, count); };
  for (const std::size_t count : counts) add("instructions/" + peer, count, body, 1);
}

}  // namespace bench

#else

namespace bench {

template <event_loop Loop>
void add_instructions(const std::string& /*peer*/, std::initializer_list<std::size_t> /*counts*/) {}

}  // namespace bench

#endif
