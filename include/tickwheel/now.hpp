#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/wheel_timer_service.hpp>

#include <chrono>

namespace tickwheel {

/// The time, real or virtual, that deadlines on an executor or execution context are compared with.
///
/// Thread safety: safe from any thread. With Asio's locking off, that holds once the context has
/// its `wheel_timer_service`; `wheel_options::single_threaded` makes no difference.
template <detail::executor_source Source>
[[nodiscard]] std::chrono::steady_clock::time_point now(Source&& source) {
  return detail::driver_of(detail::executor_of(source)).core().clock().now();
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
