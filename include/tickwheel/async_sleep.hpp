#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/asio/sleep.hpp>

namespace tickwheel {

/// Waits for `delay`, counted from the start of the operation, on the wheel of `ex`.
///
/// Handler signature: `void(error_code)`; `operation_aborted` if cancelled, or
/// `error::too_many_timers`.
/// Executor: the handler's, else `ex`.
/// Cancellation: terminal, partial and total.
template <detail::io_executor Executor,
          detail::asio::completion_token_for<void(detail::error_code)> Token =
              detail::asio::default_completion_token_t<Executor>>
auto async_sleep(const Executor& ex, clamped_duration delay, Token&& token = Token(),
                 detail::call_site where = detail::call_site::current()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep<Executor>{ex, where}, token, delay);
}

/// As above, on a context's executor.
template <
    detail::execution_context Context,
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep(Context& context, clamped_duration delay, Token&& token = Token(),
                 detail::call_site where = detail::call_site::current()) {
  return async_sleep(context.get_executor(), delay, std::forward<Token>(token), where);
}

/// As above, on the handler's own executor, such as a coroutine's.
template <
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep(clamped_duration delay, Token&& token = Token(),
                 detail::call_site where = detail::call_site::current()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep_here{where}, token, delay);
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
