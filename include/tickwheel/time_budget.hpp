#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/support/owning_field.hpp>
#include <tickwheel/virtual_clock.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <algorithm>
#include <chrono>
#include <memory>

namespace tickwheel {

/// One request's deadline, to hand down through nested calls. It converts to a time, so it is
/// accepted wherever a deadline is.
///
/// Lifetime: it may outlive its context.
/// Thread safety: every `const` member is safe from any thread, even with
/// `wheel_options::single_threaded` or Asio's locking off.
class time_budget {
 public:
  using duration = std::chrono::steady_clock::duration;      ///< Nanoseconds.
  using time_point = std::chrono::steady_clock::time_point;  ///< Real or virtual.

  /// Expires `limit` from now, by the clock of an executor or execution context. If `limit` is zero
  /// or less, it has expired already.
  template <detail::executor_source Source>
  time_budget(Source&& source, clamped_duration limit) : time_budget(source, time_point::max()) {
    expiry_ = detail::later_by(now(), limit);
  }

  /// Expires at `when`.
  template <detail::executor_source Source>
  time_budget(Source&& source, clamped_time_point when)
      : virtual_clock_(detail::driver_of(detail::executor_of(source)).core().shared_clock()),
        expiry_(when) {}

  /// The deadline.
  [[nodiscard]] time_point expiry() const noexcept { return expiry_; }

  /// Whether the deadline has come.
  [[nodiscard]] bool expired() const noexcept { return now() >= expiry_; }

  /// The time that is left, which is never negative. Send this to a server that takes a timeout.
  [[nodiscard]] duration remaining() const noexcept {
    return std::max(detail::between(now(), expiry_), duration::zero());
  }

  /// A budget for one step: it expires `limit` from now, or with this one if that is earlier.
  [[nodiscard]] time_budget at_most(clamped_duration limit) const noexcept {
    time_budget step = *this;
    step.expiry_ = std::min(expiry_, detail::later_by(now(), limit));
    return step;
  }

  /// Converts to `expiry()`.
  operator clamped_time_point() const noexcept { return expiry_; }

 private:
  [[nodiscard]] time_point now() const noexcept {
    return virtual_clock_ ? virtual_clock_->now() : std::chrono::steady_clock::now();
  }

  detail::owning_field<std::shared_ptr<const virtual_clock>> virtual_clock_;
  time_point expiry_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
