#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/timeout/limited_coroutine.hpp>

#include TICKWHEEL_ASIO_HEADER(cancellation_type.hpp)
#include TICKWHEEL_ASIO_HEADER(deferred.hpp)

namespace tickwheel {

/// As `timeout`, but the limit is a point in time, or a `time_budget`.
///
/// Once that time has passed, an operation fails without starting. So a loop of operations under
/// one deadline ends even if each of them would succeed at once.
///
/// Lifetime: the I/O object must stay alive, and must not be moved, until the handler runs.
template <class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    clamped_time_point when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return detail::apply_limit<detail::time_point>(detail::no_executor(), when, where,
                                                 std::forward<Token>(token), type);
}

/// As above, with the limit on the wheel of `ex`. Use it when neither the operation nor `token`
/// names an executor. It takes no coroutine.
template <detail::io_executor Executor, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    const Executor& ex, clamped_time_point when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return detail::apply_limit<detail::time_point>(ex, when, where, std::forward<Token>(token), type);
}

/// As above, with the limit on the wheel of a context.
template <detail::execution_context Context, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    Context& context, clamped_time_point when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return tickwheel::deadline(context.get_executor(), when, std::forward<Token>(token), type, where);
}

/// As the first, at a time on the wall clock. It follows steps of that clock as `wall_timer` does.
template <class Duration, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    std::chrono::sys_time<Duration> when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return detail::apply_limit<detail::wall_time>(detail::no_executor(), clamped_wall_time(when),
                                                where, std::forward<Token>(token), type);
}

/// As above, with the limit on the wheel of `ex`. Use it when neither the operation nor `token`
/// names an executor. It takes no coroutine.
template <class Duration, detail::io_executor Executor, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    const Executor& ex, std::chrono::sys_time<Duration> when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return detail::apply_limit<detail::wall_time>(ex, clamped_wall_time(when), where,
                                                std::forward<Token>(token), type);
}

/// As above, with the limit on the wheel of a context.
template <class Duration, detail::execution_context Context, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    Context& context, std::chrono::sys_time<Duration> when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal,
    detail::call_site where = detail::call_site::current()) {
  return tickwheel::deadline(context.get_executor(), when, std::forward<Token>(token), type, where);
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
