#pragma once

#include <tickwheel/clamped_duration.hpp>

#include <chrono>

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
};

}  // namespace tickwheel
