#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/retry/retry_op.hpp>
#include <tickwheel/retry_policy.hpp>

namespace tickwheel {

/// Calls `attempt` until it succeeds or `policy` gives up. `ex` is an executor or a context.
///
/// `attempt` takes nothing or an `attempt_info`, and may be a `judged_attempt`. It returns one of:
/// - a deferred operation whose first result is an `error_code` or an `exception_ptr`;
/// - an `awaitable<T>`, which is spawned on a strand of `ex`, and fails by throwing.
///
/// Leave `where` out. It is the file and line of this call, which a timeout reports.
///
/// Throws `std::invalid_argument`, naming the field, for a policy out of range.
///
/// Handler signature: the attempt's; for `awaitable<T>`, that of `co_spawn`. The handler gets the
/// first success, or else the last failure. If time runs out during an attempt, that is
/// `error::timeout` with that attempt's results. It gets `operation_aborted` if the retry was
/// cancelled, and `error::too_many_timers` if there was no room for a timer.
///
/// Exceptions: one from the policy's functions or from the judge ends the retries. If the handler
/// takes an `exception_ptr`, it gets the exception. Otherwise the exception leaves `run()`, and the
/// handler gets the last failure. The same goes for an `attempt` that returns a deferred operation,
/// if it throws on any call but the first.
///
/// Executor: the handler's, else `ex`. The policy's functions run there.
/// Cancellation: every type is passed to the running attempt, and no further attempt starts.
/// Threads: any executor will do. If it is not a strand, the retry makes one for itself.
/// Lifetime: `attempt` is kept until completion, and is not moved, so a coroutine lambda may use
/// its captures.
template <detail::attempt_function Attempt, detail::executor_source Source,
          class Token = detail::default_token_of<Source>>
auto async_retry(Source&& ex, retry_policy policy, Attempt attempt, Token&& token = Token(),
                 detail::call_site where = detail::call_site::current()) {
  return detail::async_attempts<false, Token>(detail::executor_of(ex),
                                              detail::retry_plan(std::move(policy)),
                                              std::move(attempt), token, where);
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
