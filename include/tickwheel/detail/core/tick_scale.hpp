#pragma once

#include <tickwheel/detail/support/divider.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <cstdint>

namespace tickwheel::detail {

/// Converts between times and the ticks of one wheel.
class tick_scale {
 public:
  tick_scale(time_point origin, duration tick) noexcept
      : tick_(static_cast<std::uint64_t>(tick.count())), origin_(origin) {}

  [[nodiscard]] duration tick() const noexcept { return duration(tick_.divisor()); }

  /// Deadlines from here on never come.
  [[nodiscard]] time_point end_of_time() const noexcept { return end_; }
  [[nodiscard]] tick_t last_tick() const noexcept { return tick_at(end_); }

  /// The latest tick that has begun at `when`.
  [[nodiscard]] tick_t tick_at(time_point when) const noexcept {
    return when <= origin_ ? 0 : tick_.divide(elapsed(when));
  }

  /// The first tick that does not begin before `when`.
  [[nodiscard]] tick_t tick_for(time_point when) const noexcept {
    return when <= origin_ ? 0 : tick_.divide(elapsed(when) - 1) + 1;
  }

  /// As above, or `no_tick` if that never comes.
  [[nodiscard]] tick_t deadline_tick(time_point when) const noexcept {
    return when >= end_ ? no_tick : tick_for(when);
  }

  /// For a tick up to `last_tick()`.
  [[nodiscard]] time_point start_of(tick_t tick) const noexcept {
    return origin_ + duration(tick * tick_.divisor());
  }

  /// As above, or `never` for `no_tick`.
  [[nodiscard]] time_point time_of(tick_t tick) const noexcept {
    return tick == no_tick ? never : start_of(tick);
  }

 private:
  [[nodiscard]] std::uint64_t elapsed(time_point when) const noexcept {
    return static_cast<std::uint64_t>(between(origin_, when).count());
  }

  divider tick_;
  time_point origin_;
  time_point end_ = start_of(tick_at(never));
};

}  // namespace tickwheel::detail
