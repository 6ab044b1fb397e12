#pragma once

#include <chrono>
#include <type_traits>

namespace tickwheel::detail {

using duration = std::chrono::nanoseconds;
using time_point = std::chrono::steady_clock::time_point;
static_assert(std::is_same_v<time_point::duration, duration>);

inline constexpr time_point never = time_point::max();

/// `from + delay`, saturating.
constexpr time_point later_by(time_point from, duration delay) noexcept {
  if (delay >= duration::zero()) return from > never - delay ? never : from + delay;
  return from < time_point::min() - delay ? time_point::min() : from + delay;
}

/// For code that takes either a delay or a time.
constexpr time_point due_time(duration delay, time_point now) noexcept {
  return later_by(now, delay);
}
constexpr time_point due_time(time_point when, time_point /*now*/) noexcept { return when; }

/// `to - from`, saturating.
constexpr duration between(time_point from, time_point to) noexcept {
  const duration start = from.time_since_epoch();
  if (start >= duration::zero()) {
    return to < time_point::min() + start ? duration::min() : to - from;
  }
  return to > never + start ? duration::max() : to - from;
}

/// A time on the wall clock, to the nanosecond.
using wall_time = std::chrono::sys_time<duration>;

constexpr wall_time later_by(wall_time from, duration delay) noexcept {
  return wall_time(later_by(time_point(from.time_since_epoch()), delay).time_since_epoch());
}

constexpr duration between(wall_time from, wall_time to) noexcept {
  return between(time_point(from.time_since_epoch()), time_point(to.time_since_epoch()));
}

}  // namespace tickwheel::detail
