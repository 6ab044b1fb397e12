#pragma once

#include <concepts>

namespace tickwheel {

/// An attempt function for `async_retry` or `async_hedge`, with a judge of the results that it
/// returns without failing: `judged_attempt{attempt, judge}`.
///
/// The judge gets those results, less the leading error. It returns `false` to accept them, or
/// `true` or `retry_decision::after(delay)` to call them a failure that is worth retrying. When the
/// attempts run out, the caller gets the last results as they are.
template <std::move_constructible Attempt, std::move_constructible Judge>
struct judged_attempt {
  Attempt attempt;     ///< Starts one attempt.
  Judge should_retry;  ///< The judge.
};

/// Deduces both types.
template <class Attempt, class Judge>
judged_attempt(Attempt, Judge) -> judged_attempt<Attempt, Judge>;

}  // namespace tickwheel
