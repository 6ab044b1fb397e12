#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/support/asio_choice.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/detail/support/owning_field.hpp>
#include <tickwheel/retry_budget.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>

namespace tickwheel {

/// How a delay is drawn, where `d` is the delay before jitter. None exceeds `retry_policy::max`.
enum class jitter_mode : std::uint8_t {
  none,          ///< `d`.
  full,          ///< From 0 to `d`.
  equal,         ///< From `d / 2` to `d`.
  decorrelated,  ///< From `initial` to three times the previous delay.
  proportional,  ///< Within `jitter_factor * d` of `d`.
};

/// An attempt that failed. If a judge rejected its results, it has no error and no exception.
struct retry_failure {
  std::size_t attempt = 0;   ///< Counts from 1.
  detail::error_code error;  ///< For an exception, the code that it carries, if any.

  /// Null unless the attempt threw.
  detail::owning_field<std::exception_ptr> exception;
};

/// The answer of a policy's `retry_if`, or of a judge. Converts from `bool`.
struct retry_decision {
  /// Retry after the delay that the policy gives, or give up.
  retry_decision(bool try_again) noexcept : retry(try_again) {}

  /// Retry after exactly this long, as a server asked, even if that exceeds `retry_policy::max`.
  static retry_decision after(clamped_duration wait) noexcept {
    retry_decision decision(true);
    decision.delay = wait;
    return decision;
  }

  /// The attempt has failed, and the server wants no further one. Unlike `false`, this lets the
  /// running attempts of a hedge finish.
  static retry_decision no_more() noexcept {
    retry_decision decision(false);
    decision.is_no_more = true;
    return decision;
  }

  bool retry;                                     ///< Whether to try again.
  std::optional<std::chrono::nanoseconds> delay;  ///< What `after` set, in place of the policy's.
  bool is_no_more = false;  ///< Whether `no_more` made it. Then `retry` is false.
};

/// When to try again. A value out of range throws `std::invalid_argument` where it is first used.
struct retry_policy {
  clamped_duration initial = std::chrono::milliseconds(100);  ///< The first delay. Zero or more.
  clamped_duration max = std::chrono::seconds(30);            ///< The cap. At least `initial`.
  double multiplier = 2.0;                                    ///< Finite, and at least 1.
  jitter_mode jitter = jitter_mode::full;                     ///< How delays are spread.
  std::size_t max_attempts = 8;  ///< Includes the first. Zero: no limit.

  /// Time for each attempt. Unset: no limit. With zero or less, the result is `error::timeout` at
  /// once.
  std::optional<clamped_duration> attempt_limit = std::nullopt;

  /// Time for all attempts and delays. Unset: no limit. Zero or less has passed already.
  std::optional<clamped_duration> total_limit = std::nullopt;

  double jitter_factor = 0.2;  ///< For `jitter_mode::proportional`. From 0 to 1.

  /// Makes the jitter repeatable, for tests.
  std::optional<std::uint64_t> seed = std::nullopt;

  /// Whether a failure is worth retrying. Null: every one is. It is not asked about results that a
  /// judge has rejected.
  detail::owning_field<std::function<retry_decision(const retry_failure&)>> retry_if = nullptr;

  /// Called before each delay, with its length.
  detail::owning_field<detail::callback<const retry_failure&, std::chrono::nanoseconds>> on_retry =
      nullptr;

  /// Stops retries while most attempts fail. Share it between the callers of one server.
  detail::owning_field<std::shared_ptr<retry_budget>> budget = nullptr;

  /// When all attempts and delays must have ended. Takes a time or a `time_budget`. If it has
  /// passed already, no attempt starts, and the result is `error::timeout`.
  clamped_time_point deadline = std::chrono::steady_clock::time_point::max();

  /// Destroys the results of a failed or rejected attempt before the delay, so that what they hold,
  /// such as a pooled connection, is free. If the retry ends in that delay, the handler gets an
  /// error and default-constructed values.
  ///
  /// If this is false, or there are no such values, they are kept until the next attempt starts.
  bool discard_rejected = true;

  /// How long a cancelled attempt may clean up before the cancellation is repeated. Zero or more.
  ///
  /// If unset, a coroutine that resets its cancellation state once it is cancelled takes as long as
  /// it needs. Where such a reset cannot be seen, it has five seconds. Anything else has none.
  std::optional<clamped_duration> grace = std::nullopt;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
