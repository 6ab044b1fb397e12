#pragma once

#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/asio/sleep.hpp>

namespace tickwheel {

/// `async_sleep`, until a point in time. One that has passed completes promptly, but not inline.
template <detail::io_executor Executor,
          detail::asio::completion_token_for<void(detail::error_code)> Token =
              detail::asio::default_completion_token_t<Executor>>
auto async_sleep_until(const Executor& ex, clamped_time_point when, Token&& token = Token()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep<Executor>{ex}, token, detail::time_point(when));
}

/// As above, on a context's executor.
template <
    detail::execution_context Context,
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep_until(Context& context, clamped_time_point when, Token&& token = Token()) {
  return async_sleep_until(context.get_executor(), when, std::forward<Token>(token));
}

/// As above, on the handler's own executor, such as a coroutine's.
template <
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep_until(clamped_time_point when, Token&& token = Token()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep_here{}, token, detail::time_point(when));
}

}  // namespace tickwheel
