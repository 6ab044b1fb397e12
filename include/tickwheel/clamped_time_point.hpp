#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>

#include <chrono>
#include <utility>

namespace tickwheel {

/// A `steady_clock` time that converts from any precision without overflow.
class clamped_time_point : public std::chrono::steady_clock::time_point {
 public:
  /// The clock's epoch, which has passed.
  constexpr clamped_time_point() noexcept = default;

  /// Saturates and rounds as `clamped_duration` does.
  template <class Duration>
  constexpr clamped_time_point(const std::chrono::time_point<clock, Duration>& value)
      : std::chrono::steady_clock::time_point(clamped_duration(value.time_since_epoch())) {}

  /// From anything else that converts to a `steady_clock::time_point`, such as an atomic.
  template <detail::stands_in_for<clock::time_point, clamped_time_point> T>
  constexpr clamped_time_point(T&& value)  // NOLINT(bugprone-forwarding-reference-overload)
      : std::chrono::steady_clock::time_point(plain(std::forward<T>(value))) {}

 private:
  static constexpr clock::time_point plain(clock::time_point value) { return value; }
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
