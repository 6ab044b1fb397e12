#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/support/owning_field.hpp>
#include <tickwheel/retry_policy.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>

namespace tickwheel {

/// When `async_hedge` starts a further attempt. A value out of range throws
/// `std::invalid_argument` there.
struct hedge_policy {
  /// The time from the start of one attempt to the start of the next. Zero or more.
  clamped_duration delay = std::chrono::milliseconds(100);

  std::size_t max_attempts = 2;  ///< Includes the first. From 1 to 1,000.

  /// Time for each attempt. Unset: no limit. With zero or less, the result is `error::timeout` at
  /// once.
  std::optional<clamped_duration> attempt_limit = std::nullopt;

  /// Whether a failure is worth retrying. Null: every one is. One that is not ends the whole hedge.
  detail::owning_field<std::function<retry_decision(const retry_failure&)>> retry_if = nullptr;

  /// Asked whenever a further attempt is about to start. Share it between the callers of one
  /// server.
  detail::owning_field<std::shared_ptr<retry_budget>> budget = nullptr;

  /// When all attempts must have ended. Takes a time or a `time_budget`.
  clamped_time_point deadline = std::chrono::steady_clock::time_point::max();

  /// Destroys the results of a failed or rejected attempt before a pause. See
  /// `retry_policy::discard_rejected`.
  bool discard_rejected = true;

  /// How long an attempt may clean up, once it has lost or passed its limit, before the
  /// cancellation is repeated. See `retry_policy::grace`.
  std::optional<clamped_duration> grace = std::nullopt;

  /// Makes an attempt that is started by `delay` take a token from `budget`, as a failure does. A
  /// server that is slow for everyone then gets few extra attempts. Without a budget it does
  /// nothing.
  bool charge_hedges = true;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
