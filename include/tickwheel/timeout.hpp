#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/timeout/limited_coroutine.hpp>

#include TICKWHEEL_ASIO_HEADER(cancellation_type.hpp)
#include TICKWHEEL_ASIO_HEADER(deferred.hpp)

namespace tickwheel {

/// A completion token that cancels its operation `limit` after it starts, and again until it ends.
///
/// Given an `awaitable` in place of a token, it returns one: `co_await timeout(1s, fetch())`. That
/// throws `system_error` with `error::timeout` if it was cut short.
///
/// Handler signature: the operation's. If it was cut short, its leading `error_code` is
/// `error::timeout`, or its `exception_ptr` a `system_error` with that code; its other results are
/// kept. A success, or any other failure, is passed on even when late. If the limit is not
/// positive, or the pending cap leaves no room (`error::too_many_timers`), the operation does not
/// start.
///
/// Executor: that of `token`, else the operation's. The cancellation is emitted there.
/// Cancellation: passed on to the operation. The limit itself emits `type`.
/// Threads: a composed operation or coroutine on several threads needs a strand to be cancelled.
///
/// Lifetime: **the I/O object must stay alive, and unmoved, until the handler runs**, since Asio's
/// cancellation handler points into it. To end the operation early, `close()` or `cancel()` it. An
/// operation that ignores cancellation, or never has to wait, is not bounded.
template <class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    clamped_duration limit, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal) {
  return detail::apply_limit<detail::duration>(detail::no_executor(), limit,
                                               std::forward<Token>(token), type);
}

/// As above, on the wheel of `ex`: for when neither the operation nor `token` names an executor.
/// It takes no `awaitable`.
template <detail::io_executor Executor, class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    const Executor& ex, clamped_duration limit, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal) {
  return detail::apply_limit<detail::duration>(ex, limit, std::forward<Token>(token), type);
}

/// As above, on the wheel of a context.
template <detail::execution_context Context, class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    Context& context, clamped_duration limit, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal) {
  return tickwheel::timeout(context.get_executor(), limit, std::forward<Token>(token), type);
}

}  // namespace tickwheel
