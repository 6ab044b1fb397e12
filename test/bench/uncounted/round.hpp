#pragma once

// The work on which the library is compared with a copy of itself that keeps no statistics.

#include "support/phases.hpp"

namespace bench {

template <event_loop Loop>
figures short_life(std::size_t count) {
  const delays window = burst_window(count);
  const script victims = shuffled(count, count);
  Loop loop(count);
  arm_all(loop, in_order(count, count));
  figures result{{"rearm", rearm_ns(loop, at_random(count, 10 * count))}};
  result["cancel"] = per(cpu_ns([&] { cancel_all(loop, victims); }), count);
  burst(loop, shuffled(count, count, window), window,
        [&](auto expire) { result["expire"] = per(cpu_ns(expire), count); });
  return result;
}

/// `short_life` on the copy.
figures uncounted_short_life(std::size_t count);

}  // namespace bench
