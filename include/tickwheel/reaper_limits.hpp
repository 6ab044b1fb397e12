#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>

#include <cstddef>
#include <cstdint>

namespace tickwheel {

/// What an `idle_reaper` enforces. Zero turns a limit off; a negative one is an error.
struct reaper_limits {
  clamped_duration reader_idle{};   ///< Time without a read.
  clamped_duration writer_idle{};   ///< Time without a write. For heartbeats: never closing.
  clamped_duration all_idle{};      ///< Time with neither.
  clamped_duration max_lifetime{};  ///< Time since the watch began, however active.

  /// Past this many watches, the one that has gone longest without a read is evicted.
  std::size_t max_connections = 0;

  /// Closing events are spaced out evenly to stay within this.
  std::size_t max_closes_per_second = 0;

  /// How many reader-idle or all-idle events in a row are not yet closing: the pings.
  std::uint32_t warnings = 0;

  /// Whether idle events go on, one for each period of silence, after the warnings and one more.
  /// If not, there is one writer-idle event for each silence.
  bool repeat = true;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
