#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/wheel_timer_service.hpp>

#include <chrono>

namespace tickwheel {

/// The wall-clock time, real or virtual, of an executor or execution context.
///
/// Thread safety: as for `now`.
template <detail::executor_source Source>
[[nodiscard]] std::chrono::system_clock::time_point wall_now(Source&& source) {
  return std::chrono::floor<std::chrono::system_clock::duration>(
      detail::driver_of(detail::executor_of(source)).core().wall().now());
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
