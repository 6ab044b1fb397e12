#pragma once

#include <tickwheel/detail/support/divider.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel::detail {

/// Real or virtual time, and its conversion to ticks. Safe from any thread.
///
/// Ticks count from construction, so neither uptime nor the moment of starting changes a result.
class wheel_clock {
 public:
  wheel_clock(duration tick, bool is_virtual) noexcept
      : tick_(static_cast<std::uint64_t>(tick.count())), is_virtual_(is_virtual) {}

  [[nodiscard]] bool is_virtual() const noexcept { return is_virtual_; }
  [[nodiscard]] duration tick() const noexcept { return duration(tick_.divisor()); }

  [[nodiscard]] time_point now() const noexcept {
    return is_virtual_ ? virtual_now_.load() : std::chrono::steady_clock::now();
  }

  /// `now()`, for a caller that has read the real clock already.
  [[nodiscard]] time_point now(time_point real) const noexcept {
    return is_virtual_ ? virtual_now_.load() : real;
  }

  /// A cheap time that is not before `now()`.
  [[nodiscard]] time_point not_before_now() const noexcept {
    return is_virtual_ ? virtual_now_.load() : platform::coarse_now() + coarse_lag_;
  }

  /// Reads the precise clock only for a deadline that is near.
  [[nodiscard]] bool has_passed(time_point deadline) const noexcept {
    return deadline != never && deadline <= not_before_now() && deadline <= now();
  }

  /// What to add to the coarse clock when timing `limit`, or zero where only `now()` will do.
  [[nodiscard]] duration coarse_margin(duration limit) const noexcept {
    return is_virtual_ || limit / 100 < coarse_lag_ ? duration::zero() : coarse_lag_;
  }

  /// One caller at a time. Stops short of `end_of_time()`.
  void advance_to(time_point when) noexcept {
    BOOST_ASSERT(is_virtual_);
    if (when > now()) virtual_now_.store(when < end_ ? when : end_ - duration(1));
  }

  /// Deadlines from here on never come.
  [[nodiscard]] time_point end_of_time() const noexcept { return end_; }
  [[nodiscard]] std::uint64_t last_tick() const noexcept { return tick_at(end_); }

  /// The latest tick that has begun at `when`.
  [[nodiscard]] std::uint64_t tick_at(time_point when) const noexcept {
    return when <= origin_ ? 0 : tick_.divide(elapsed(when));
  }

  /// The first tick that does not begin before `when`.
  [[nodiscard]] std::uint64_t tick_for(time_point when) const noexcept {
    return when <= origin_ ? 0 : tick_.divide(elapsed(when) - 1) + 1;
  }

  /// As above, or `no_tick` if that never comes.
  [[nodiscard]] tick_t deadline_tick(time_point when) const noexcept {
    return when >= end_ ? no_tick : tick_for(when);
  }

  /// For a tick up to `last_tick()`.
  [[nodiscard]] time_point start_of(std::uint64_t tick) const noexcept {
    return origin_ + duration(tick * tick_.divisor());
  }

 private:
  [[nodiscard]] std::uint64_t elapsed(time_point when) const noexcept {
    return static_cast<std::uint64_t>(between(origin_, when).count());
  }

  divider tick_;
  bool is_virtual_;
  duration coarse_lag_ = platform::coarse_lag();
  time_point origin_ = std::chrono::steady_clock::now();
  time_point end_ = start_of(tick_at(never));
  std::atomic<time_point> virtual_now_{origin_};
};

}  // namespace tickwheel::detail
