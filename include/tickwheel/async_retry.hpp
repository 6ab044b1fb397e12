#pragma once

#include <tickwheel/detail/retry/retry_op.hpp>
#include <tickwheel/retry_policy.hpp>

// Programs may count on getting these from here.
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>

#include TICKWHEEL_ASIO_HEADER(compose.hpp)

namespace tickwheel {

/// Calls `attempt` until it succeeds or `policy` gives up. `ex` is an executor or a context.
///
/// `attempt` takes nothing or an `attempt_info`, and may be a `judged_attempt`. It returns a
/// deferred operation whose first result is an `error_code` or `exception_ptr`, or an
/// `awaitable<T>`, which is spawned on `ex` and fails by throwing.
/// Throws `std::invalid_argument`, naming the field, for a policy out of range.
///
/// Handler signature: the attempt's; for `awaitable<T>`, that of `co_spawn`. It carries the first
/// success, else the last real failure, or `operation_aborted`, or `error::too_many_timers`.
///
/// Exceptions: one from the policy's functions or the judge ends the retries. It goes to the
/// handler, if that takes an `exception_ptr`. Otherwise it leaves `run()`, and the handler gets the
/// last failure. The same goes for one from `attempt` while it makes a later deferred operation.
///
/// Executor: the handler's, else `ex`. The policy's functions run there.
/// Cancellation: every type is passed to the running attempt, and no further attempt starts.
/// Threads: on several threads, time limits and cancellation need a strand.
/// Lifetime: `attempt` is kept, at one address, until completion.
template <detail::attempt_function Attempt, detail::executor_source Source,
          class Token = detail::default_token_of<Source>>
auto async_retry(Source&& ex, retry_policy policy, Attempt attempt, Token&& token = Token()) {
  return detail::async_attempts<false, Token>(
      detail::executor_of(ex), detail::retry_plan(std::move(policy)), std::move(attempt), token);
}

}  // namespace tickwheel
