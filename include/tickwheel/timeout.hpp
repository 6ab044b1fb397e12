#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/detail/timeout/limited_coroutine.hpp>
#include <tickwheel/time_budget.hpp>

#include TICKWHEEL_ASIO_HEADER(cancellation_type.hpp)
#include TICKWHEEL_ASIO_HEADER(deferred.hpp)

namespace tickwheel {

/// A completion token that cancels its operation `limit` after it starts. The cancellation is
/// repeated until the operation ends.
///
/// In place of a token it takes a coroutine, or a function that returns one, and then returns an
/// `awaitable`: `co_await timeout(1s, fetch())`. It also takes a deferred operation, and returns
/// one.
///
/// Handler signature: the operation's. If the limit cut it short, its leading `error_code` is
/// `error::timeout`, or its `exception_ptr` holds a `system_error` with that code. Its other
/// results are kept. A success, or any other failure, is passed on even if it is late.
///
/// The operation does not start if `limit` is zero or less (`error::timeout`), or if
/// `wheel_options::max_pending` leaves no room (`error::too_many_timers`).
///
/// Leave `where` out. It is the file and line of this call, which the error reports.
///
/// Executor: that of `token`, else the operation's. The cancellation is emitted there.
/// Wheel: that of the handler's context if the operation is started there, as in a coroutine; else
/// the operation's.
/// Cancellation: passed on to the operation. The limit itself emits `type`.
/// Threads: a coroutine that is passed in place of a token runs on a strand. Under a token, a
/// composed operation on several threads needs one of its own, as for any cancellation in Asio.
/// Lifetime: as with `asio::cancel_after`, the I/O object has to stay alive and in place until the
/// handler runs, since Asio's cancellation handler points into it. To end the operation early,
/// `close()` or `cancel()` the object.
///
/// The limit cannot end an operation that never has to wait. For one that ignores cancellation, see
/// `abandon_on_cancel`.
template <class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    clamped_duration limit, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return detail::apply_limit<detail::duration>(detail::no_executor(), limit, where,
                                               std::forward<Token>(token), type);
}

/// As above, with the limit on the wheel of `ex`. Use it when neither the operation nor `token`
/// names an executor. It takes no coroutine.
template <detail::io_executor Executor, class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    const Executor& ex, clamped_duration limit, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return detail::apply_limit<detail::duration>(ex, limit, where, std::forward<Token>(token), type);
}

/// As above, with the limit on the wheel of a context.
template <detail::execution_context Context, class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    Context& context, clamped_duration limit, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return tickwheel::timeout(context.get_executor(), limit, std::forward<Token>(token), type, where);
}

/// Gives the operation whatever is left of `budget`. It is the same as `deadline(budget, token)`.
template <class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    const time_budget& budget, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return tickwheel::deadline(budget, std::forward<Token>(token), type, where);
}

/// As above, with the limit on the wheel of an executor or a context.
template <detail::executor_source Source, class Token = detail::asio::deferred_t>
[[nodiscard]] auto timeout(
    Source&& source, const time_budget& budget, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return tickwheel::deadline(detail::executor_of(source), budget, std::forward<Token>(token), type,
                             where);
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
