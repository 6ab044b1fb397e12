#pragma once

#include <tickwheel/detail/core/tick_scale.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>

namespace tickwheel::detail {

/// Real or virtual time, and its conversion to ticks. Safe from any thread.
///
/// Ticks count from construction, so neither uptime nor the moment of starting changes a result.
class wheel_clock : public tick_scale {
 public:
  /// `virtual_now` is null for the real clock.
  wheel_clock(duration tick, const std::atomic<time_point>* virtual_now) noexcept
      : tick_scale(virtual_now != nullptr ? virtual_now->load() : std::chrono::steady_clock::now(),
                   tick),
        virtual_now_(virtual_now),
        far_(is_virtual() || tick <= fine_.tick() ? duration::min() : slack_ratio * tick) {}

  [[nodiscard]] bool is_virtual() const noexcept { return virtual_now_ != nullptr; }

  [[nodiscard]] time_point now() const noexcept {
    return is_virtual() ? virtual_now_->load() : std::chrono::steady_clock::now();
  }

  /// `now()`, for a caller that has read the real clock already.
  [[nodiscard]] time_point now(time_point real) const noexcept {
    return is_virtual() ? virtual_now_->load() : real;
  }

  /// A cheap time that is not before `now()`.
  [[nodiscard]] time_point not_before_now() const noexcept {
    return is_virtual() ? virtual_now_->load() : platform::coarse_now() + coarse_lag_;
  }

  /// Reads the precise clock only for a deadline that is near.
  [[nodiscard]] bool has_passed(time_point deadline) const noexcept {
    return deadline != never && deadline <= not_before_now() && deadline <= now();
  }

  /// What to add to the coarse clock when timing `limit`, or zero where only `now()` will do.
  [[nodiscard]] duration coarse_margin(duration limit) const noexcept {
    return is_virtual() || limit / 100 < coarse_lag_ ? duration::zero() : coarse_lag_;
  }

  /// The scale of the wheel for short delays.
  [[nodiscard]] const tick_scale& fine() const noexcept { return fine_; }

  /// Whether the deadline of such a delay rounds up to a whole tick.
  [[nodiscard]] bool is_far(duration delay) const noexcept { return delay >= far_; }

  /// Whether `deadline` has not come, and `is_far` from `now`.
  [[nodiscard]] bool is_far(time_point deadline, time_point now) const noexcept {
    const auto count = [](duration span) { return static_cast<std::uint64_t>(span.count()); };
    return deadline > now && count(deadline.time_since_epoch()) - count(now.time_since_epoch()) >=
                                 count(std::max(far_, duration::zero()));
  }

  /// Zero for a delay that `is_far`. Otherwise its deadline rounds up to a multiple of
  /// 2^(slack - 1) fine ticks, which is one, or at most a 64th of the delay.
  [[nodiscard]] std::uint8_t slack_for(duration delay) const noexcept {
    if (is_far(delay)) return 0;
    const auto fine_ticks = std::max<duration::rep>(delay / (slack_ratio * fine_tick), 1);
    return static_cast<std::uint8_t>(64 - std::countl_zero(static_cast<std::uint64_t>(fine_ticks)));
  }

  /// A deadline on the fine scale. It is never rounded past the end of its whole tick.
  [[nodiscard]] tick_t fine_deadline_tick(time_point when, std::uint8_t slack) const noexcept {
    if (when >= std::min(end_of_time(), fine_.end_of_time())) return no_tick;
    if (slack == 1) return fine_.tick_for(when);
    const tick_t spare = (tick_t{1} << (slack - 1U)) - 1;
    const time_point latest = std::min(start_of(tick_for(when)), fine_.end_of_time());
    return std::min((fine_.tick_for(when) + spare) & ~spare, fine_.tick_for(latest));
  }

 private:
  static constexpr int slack_ratio = 64;
  static constexpr duration fine_tick = duration(std::chrono::milliseconds(1)) / 32;

  const std::atomic<time_point>* virtual_now_;
  duration coarse_lag_ = platform::coarse_lag();
  tick_scale fine_{start_of(0), fine_tick};
  duration far_;
};

}  // namespace tickwheel::detail
