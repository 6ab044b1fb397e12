#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/retry/retry_op.hpp>
#include <tickwheel/hedge_policy.hpp>

namespace tickwheel {

/// Starts `attempt`, and starts it again every `policy.delay` until one succeeds. A failure that is
/// worth retrying starts the next attempt at once. `ex` is an executor or a context.
///
/// The hedge ends at the first success, or at the first failure that is not worth retrying. The
/// other attempts are then cancelled, and the handler runs once they have ended. If all fail, the
/// handler gets the last failure.
///
/// Attempts, `where`, the handler's signature and exceptions are as for `async_retry`.
///
/// Throws `std::invalid_argument`, naming the field, for a policy out of range.
///
/// Executor: the handler's, else `ex`.
/// Cancellation: every type is passed to the running attempts, and no further one starts.
/// Threads: any executor will do. If it is not a strand, the hedge makes one, which its attempts
/// share.
/// Lifetime: `attempt` is kept until completion, and is not moved, so a coroutine lambda may use
/// its captures.
template <detail::attempt_function Attempt, detail::executor_source Source,
          class Token = detail::default_token_of<Source>>
auto async_hedge(Source&& ex, hedge_policy policy, Attempt attempt, Token&& token = Token(),
                 detail::call_site where = detail::call_site::current()) {
  return detail::async_attempts<true, Token>(detail::executor_of(ex),
                                             detail::retry_plan(std::move(policy)),
                                             std::move(attempt), token, where);
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
