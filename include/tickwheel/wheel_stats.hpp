#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/lateness_histogram.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tickwheel {

/// A snapshot of a service's counters. Each tool's timers count as waits.
struct wheel_stats {
  std::size_t pending = 0;          ///< Waits that have neither fired nor been cancelled.
  std::size_t peak = 0;             ///< The highest that `pending` has been.
  std::uint64_t fired = 0;          ///< Deadlines delivered.
  std::uint64_t cancelled = 0;      ///< Waits that ended before their deadline was delivered.
  std::uint64_t refused = 0;        ///< Waits turned away by `wheel_options::max_pending`.
  std::uint64_t wakeups = 0;        ///< Times that the service slept and its time came.
  std::uint64_t rearms = 0;         ///< Times that the system timer was set.
  std::uint64_t cascade_moves = 0;  ///< Times that the tick moved a timer to another slot.
  lateness_histogram lateness;      ///< Of the deadlines that `fired` counts.

  /// What the context's `lag_monitor` says, if it has one; the worst, if it has several.
  std::optional<std::chrono::nanoseconds> lag;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
