#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/retry_policy.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

namespace tickwheel {

/// When `async_hedge` starts a further attempt. A value out of range throws
/// `std::invalid_argument` there.
struct hedge_policy {
  /// From the start of one attempt to that of the next. Zero or more.
  clamped_duration delay = std::chrono::milliseconds(100);

  std::size_t max_attempts = 2;      ///< Includes the first. From 1 to 1,000.
  clamped_duration attempt_limit{};  ///< Time for each attempt. Zero: no limit.

  /// Whether a failure is worth retrying. Null: every one is. One that is not ends the whole hedge.
  std::function<retry_decision(const retry_failure&)> retry_if = nullptr;

  /// While it allows no retry, no further attempt starts.
  std::shared_ptr<retry_budget> budget = nullptr;

  /// For all attempts. Takes a time or a `time_budget`.
  clamped_time_point deadline = std::chrono::steady_clock::time_point::max();
};

}  // namespace tickwheel
