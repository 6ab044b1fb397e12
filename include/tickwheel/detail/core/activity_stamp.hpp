#pragma once

#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <atomic>

namespace tickwheel::detail {

/// A time that is not before now, and at most 1% of some limit after it.
/// `margin` is that limit's `wheel_clock::coarse_margin`.
inline time_point activity_time(const wheel_clock& clock, duration margin) noexcept {
  return margin == duration::zero() ? clock.now() : platform::coarse_now() + margin;
}

/// The time of the latest activity. Lock-free.
class activity_stamp {
 public:
  [[nodiscard]] time_point get() const noexcept { return latest_.load(std::memory_order_relaxed); }
  void reset(time_point when) noexcept { latest_.store(when, std::memory_order_relaxed); }

  /// A plain store would let a preempted thread overwrite a newer time, and the timer fire early.
  void raise_to(time_point when) noexcept {
    time_point seen = get();
    while (seen < when && !latest_.compare_exchange_weak(seen, when, std::memory_order_relaxed)) {
    }
  }

 private:
  std::atomic<time_point> latest_{};
};

}  // namespace tickwheel::detail
