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

  /// For when the limit has changed, and the old one's margin may be too much. The caller holds the
  /// engine's lock, since the stamp is wrong for a moment.
  void drop_margin(const wheel_clock& clock) noexcept {
    const time_point now = clock.now();
    if (get() <= now) return;
    latest_.exchange(now);
    // A touch on another thread may have been overwritten, or have seen no need to write.
    raise_to(clock.now());
  }

 private:
  std::atomic<time_point> latest_{};
};

}  // namespace tickwheel::detail
