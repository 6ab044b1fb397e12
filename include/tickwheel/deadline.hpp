#pragma once

#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/timeout/limited_coroutine.hpp>

#include TICKWHEEL_ASIO_HEADER(cancellation_type.hpp)
#include TICKWHEEL_ASIO_HEADER(deferred.hpp)

namespace tickwheel {

/// `timeout`, at a point in time. Past it, an operation fails without starting, so a loop of
/// operations under one deadline ends even if each of them would succeed at once. Its lifetime rule
/// is that of `timeout`.
template <class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    clamped_time_point when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal) {
  return detail::apply_limit<detail::time_point>(detail::no_executor(), when,
                                                 std::forward<Token>(token), type);
}

/// As above, on the wheel of `ex`: for when neither the operation nor `token` names an executor.
/// It takes no `awaitable`.
template <detail::io_executor Executor, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    const Executor& ex, clamped_time_point when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal) {
  return detail::apply_limit<detail::time_point>(ex, when, std::forward<Token>(token), type);
}

/// As above, on the wheel of a context.
template <detail::execution_context Context, class Token = detail::asio::deferred_t>
[[nodiscard]] auto deadline(
    Context& context, clamped_time_point when, Token&& token = Token(),
    detail::asio::cancellation_type type = detail::asio::cancellation_type::terminal) {
  return tickwheel::deadline(context.get_executor(), when, std::forward<Token>(token), type);
}

}  // namespace tickwheel
