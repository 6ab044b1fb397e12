#pragma once

#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/missed_tick.hpp>

#include <concepts>

namespace tickwheel::detail {

/// When the period after the one for `due` ends, if that one is delivered at `now`.
template <class Time>
  requires std::same_as<Time, time_point> || std::same_as<Time, wall_time>
constexpr Time next_tick(Time due, Time now, duration period, missed_tick policy) noexcept {
  const duration late = between(due, now);
  if (late >= period && policy == missed_tick::skip) due = now - (late % period);
  if (late >= period && policy == missed_tick::delay) due = now;
  return later_by(due, period);
}

}  // namespace tickwheel::detail
