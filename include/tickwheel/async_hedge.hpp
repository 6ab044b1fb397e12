#pragma once

#include <tickwheel/detail/retry/retry_op.hpp>
#include <tickwheel/hedge_policy.hpp>

namespace tickwheel {

/// Starts `attempt`, and starts it again each `policy.delay` while none has succeeded. A failure
/// that is worth retrying starts the next at once. `ex` is an executor or a context.
///
/// The first success wins, and a failure that is not worth retrying ends the hedge too. The other
/// attempts are then cancelled, and have ended before the handler runs. If all fail, the last
/// failure is reported. Attempts, the handler's signature and exceptions are as for `async_retry`.
/// Throws `std::invalid_argument`, naming the field, for a policy out of range.
///
/// Executor: the handler's, else `ex`.
/// Cancellation: every type is passed to the running attempts, and no further one starts.
/// Threads: on several threads, `ex` and the handler's executor must be strands.
/// Lifetime: `attempt` is kept, at one address, until completion.
template <detail::attempt_function Attempt, detail::executor_source Source,
          class Token = detail::default_token_of<Source>>
auto async_hedge(Source&& ex, hedge_policy policy, Attempt attempt, Token&& token = Token()) {
  return detail::async_attempts<true, Token>(
      detail::executor_of(ex), detail::retry_plan(std::move(policy)), std::move(attempt), token);
}

}  // namespace tickwheel
