#pragma once

#include <tickwheel/detail/core/engine.hpp>

namespace tickwheel::detail {

/// The time on one wheel, for carrying other times from there to another wheel.
class clock_reading {
 public:
  clock_reading() = default;
  explicit clock_reading(const engine& core) noexcept
      : clock_(core.shared_clock().get()), now_(core.clock().now()) {}

  [[nodiscard]] time_point now() const noexcept { return now_; }

  /// What to add to a time of that wheel to make it one of `other`. Zero if they share a clock.
  [[nodiscard]] duration shift_to(const engine& other) const noexcept {
    return other.shared_clock().get() == clock_ ? duration::zero() : other.clock().now() - now_;
  }

 private:
  const virtual_clock* clock_ = nullptr;  // Only for comparing.
  time_point now_;
};

}  // namespace tickwheel::detail
