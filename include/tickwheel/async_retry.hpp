#pragma once

#include <tickwheel/detail/retry/retry_op.hpp>
#include <tickwheel/retry_policy.hpp>

#include <concepts>

namespace tickwheel {

/// Calls `attempt()` until it succeeds or `policy` gives up. Takes an executor or a context.
///
/// `attempt` returns a deferred operation whose first result is an `error_code` or
/// `exception_ptr`, or an `awaitable<T>`, which is spawned on `ex` and fails by throwing.
/// Throws `std::invalid_argument`, naming the field, for a policy out of range.
///
/// Handler signature: the attempt's; for `awaitable<T>`, that of `co_spawn`. It carries the first
/// success, else the last real failure, or `operation_aborted`, or `error::too_many_timers`.
/// Executor: the handler's, else `ex`. The policy's functions run there.
/// Cancellation: every type is passed to the running attempt, and no further attempt starts.
/// Threads: on several threads, time limits and cancellation need a strand.
/// Lifetime: `attempt` is kept, at one address, until completion.
template <class Attempt, class Token = detail::default_token>
  requires std::invocable<Attempt&>
auto async_retry(const detail::executor_or_context& ex, retry_policy policy, Attempt attempt,
                 Token&& token = Token()) {
  using op = detail::retry_op_for<Attempt>;
  using signature = typename op::signature;
  return boost::asio::async_initiate<Token, signature>(detail::initiate_retry<op>{ex.get()}, token,
                                                       detail::retry_plan(std::move(policy)),
                                                       std::move(attempt));
}

}  // namespace tickwheel
