#pragma once

#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/missed_tick.hpp>

#include <cstddef>

namespace tickwheel::detail {

/// When the tick after the one for `due` comes, if that one is delivered at `now`.
constexpr time_point next_tick(time_point due, time_point now, duration period,
                               missed_tick policy) noexcept {
  const duration late = between(due, now);
  if (late >= period && policy == missed_tick::skip) due = now - (late % period);
  if (late >= period && policy == missed_tick::delay) due = now;
  return later_by(due, period);
}

/// How many ticks, from the one for `due` on, are to be delivered by `now`. At least one.
constexpr std::size_t ticks_due(time_point due, time_point now, duration period,
                                missed_tick policy) noexcept {
  if (policy != missed_tick::burst || due >= now) return 1;
  return static_cast<std::size_t>(between(due, now) / period) + 1;
}

/// By when one more than those is due. The other policies go by when the last one is delivered.
constexpr time_point next_due_by(time_point now, duration period, missed_tick policy) noexcept {
  return policy == missed_tick::burst ? later_by(now, period) : never;
}

}  // namespace tickwheel::detail
