#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/core/time_holds.hpp>

#include <memory>
#include <utility>

namespace tickwheel {

/// Keeps `run_virtual` from moving the clock, for as long as it exists. On the real clock it does
/// nothing. `wheel_timer_service::hold_time` makes one.
///
/// Lifetime: it may outlive its context.
/// Thread safety: it may be moved to any thread, and released there.
class [[nodiscard]] time_hold {
 public:
  /// Holds nothing.
  time_hold() noexcept = default;

  /// The hold moves along, and `other` then holds nothing.
  time_hold(time_hold&& other) noexcept = default;

  /// Releases this hold, and takes that of `other`.
  time_hold& operator=(time_hold&& other) noexcept {
    time_hold old(std::move(other));
    holds_.swap(old.holds_);
    return *this;
  }

  time_hold(const time_hold&) = delete;             ///< Move-only.
  time_hold& operator=(const time_hold&) = delete;  ///< Move-only.

  /// Releases the hold.
  ~time_hold() {
    if (holds_) ++holds_->released;
  }

 private:
  friend class wheel_timer_service;

  time_hold(std::shared_ptr<detail::time_holds> holds, detail::call_site where) noexcept
      : holds_(std::move(holds)) {
    if (!holds_) return;
    holds_->latest = where;
    ++holds_->taken;
  }

  std::shared_ptr<detail::time_holds> holds_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
