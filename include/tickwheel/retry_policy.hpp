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
  /// running attempts of a hedge finish. Its `retry` is false, and its `delay` is the maximum.
  static retry_decision no_more() noexcept {
    retry_decision decision(false);
    decision.delay = std::chrono::nanoseconds::max();
    return decision;
  }

  bool retry;                                     ///< Whether to try again.
  std::optional<std::chrono::nanoseconds> delay;  ///< What `after` set, in place of the policy's.
};

/// When to try again. A value out of range throws `std::invalid_argument` where it is first used.
struct retry_policy {
  clamped_duration initial = std::chrono::milliseconds(100);  ///< The first delay. Zero or more.
  clamped_duration max = std::chrono::seconds(30);            ///< The cap. At least `initial`.
  double multiplier = 2.0;                                    ///< Finite, and at least 1.
  jitter_mode jitter = jitter_mode::full;                     ///< How delays are spread.
  std::size_t max_attempts = 8;      ///< Includes the first. Zero: no limit.
  clamped_duration attempt_limit{};  ///< Time for each attempt. Zero: no limit.

  /// Time for all attempts and delays. Zero: no limit.
  ///
  /// Never set it to the time that is left, which may be zero or less. Set `deadline` instead.
  clamped_duration total_limit{};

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

  /// Destroys the results of a failed or rejected attempt before the next delay and attempt. Set it
  /// if they hold something that the next attempt needs, such as a pooled connection.
  ///
  /// The last attempt's results still reach the handler. If the retry ends with none, the handler
  /// gets an error and default-constructed values.
  bool discard_rejected = false;

  /// How long a cancelled attempt may clean up before the cancellation is repeated. Zero or more.
  ///
  /// If unset, it is five seconds for a coroutine that has reset its cancellation state and for a
  /// deferred operation that completes with an `exception_ptr`, and otherwise zero.
  std::optional<clamped_duration> grace = std::nullopt;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
