#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <chrono>

namespace tickwheel::detail {

/// When to cancel an operation again that has been cancelled from `first` on, and is still running.
///
/// Cancellation is an edge, and some operations forget one that lands between two of their steps.
/// The pause is a sixteenth of the overrun, from a millisecond to a second. On virtual time it goes
/// on growing, and the repeats stop after a day, so that `run_virtual` returns.
constexpr time_point next_repeat(time_point first, time_point now, bool is_virtual) noexcept {
  using namespace std::chrono_literals;
  const duration overrun = between(first, now);
  const duration pause = std::max<duration>(overrun / 16, 1ms);
  if (is_virtual) return overrun > 24h ? never : later_by(now, pause);
  return later_by(now, std::min<duration>(pause, 1s));
}

}  // namespace tickwheel::detail
