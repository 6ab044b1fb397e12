#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>

#include <chrono>

namespace tickwheel {

/// A `system_clock` time that converts from any precision without overflow.
///
/// It counts nanoseconds, so a time past the year 2262 becomes `max()`, which means never.
class clamped_wall_time : public std::chrono::sys_time<std::chrono::nanoseconds> {
 public:
  /// The clock's epoch, which has passed.
  constexpr clamped_wall_time() noexcept = default;

  /// Saturates and rounds as `clamped_duration` does.
  template <class Duration>
  constexpr clamped_wall_time(const std::chrono::sys_time<Duration>& value)
      : std::chrono::sys_time<duration>(clamped_duration(value.time_since_epoch())) {}

  /// From anything else that converts to a `system_clock::time_point`, such as an atomic.
  template <detail::stands_in_for<std::chrono::system_clock::time_point, clamped_wall_time> T>
  constexpr clamped_wall_time(T&& value)  // NOLINT(bugprone-forwarding-reference-overload)
      : clamped_wall_time(plain(std::forward<T>(value))) {}

 private:
  static constexpr clock::time_point plain(clock::time_point value) { return value; }
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
