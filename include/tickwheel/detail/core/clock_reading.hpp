#pragma once

#include <tickwheel/detail/core/engine.hpp>

namespace tickwheel::detail {

/// The time on one wheel, for carrying other times from there to another wheel.
class clock_reading {
 public:
  clock_reading() = default;
  explicit clock_reading(const engine& core) noexcept
      : clock_(clock_of(core)), now_(core.clock().now()) {}

  [[nodiscard]] time_point now() const noexcept { return now_; }

  /// What to add to a time of that wheel to make it one of `other`. Zero if they share a clock.
  [[nodiscard]] duration shift_to(const engine& other) const noexcept {
    return clock_of(other) == clock_ ? duration::zero() : other.clock().now() - now_;
  }

 private:
  /// Only for comparing. Null for the real clock.
  static const void* clock_of(const engine& core) noexcept {
    if (!core.clock().is_virtual()) return nullptr;
    const std::shared_ptr<virtual_clock>& shared = core.options().clock;
    return shared ? static_cast<const void*>(shared.get()) : &core;
  }

  const void* clock_ = nullptr;
  time_point now_;
};

}  // namespace tickwheel::detail
