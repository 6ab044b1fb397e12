#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <concepts>
#include <utility>

namespace tickwheel {

/// An attempt function for `async_retry` or `async_hedge`, with a judge that can reject its
/// successes, such as an HTTP 503: `judged_attempt{attempt, judge}`.
///
/// The judge gets the results of an attempt that had no error, without the leading `error_code` or
/// `exception_ptr`. It returns `false` to accept them. To reject them it returns `true`,
/// `retry_decision::after(delay)` or `retry_decision::no_more()`. When the attempts run out, the
/// caller gets the last results as they are.
template <std::move_constructible Attempt, std::move_constructible Judge>
struct judged_attempt {
  /// Keeps both functions.
  judged_attempt(Attempt function, Judge judge)
      : attempt(std::move(function)), should_retry(std::move(judge)) {}

  Attempt attempt;     ///< Starts one attempt.
  Judge should_retry;  ///< The judge.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
