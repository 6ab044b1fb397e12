#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/asio/sleep.hpp>

namespace tickwheel {

/// `async_sleep`, until a point in time. One that has passed completes promptly, but not inline.
template <detail::io_executor Executor,
          detail::asio::completion_token_for<void(detail::error_code)> Token =
              detail::asio::default_completion_token_t<Executor>>
auto async_sleep_until(const Executor& ex, clamped_time_point when, Token&& token = Token(),
                       detail::call_site where = detail::call_site::current()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep<Executor>{ex, where}, token, detail::time_point(when));
}

/// As above, on a context's executor.
template <
    detail::execution_context Context,
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep_until(Context& context, clamped_time_point when, Token&& token = Token(),
                       detail::call_site where = detail::call_site::current()) {
  return async_sleep_until(context.get_executor(), when, std::forward<Token>(token), where);
}

/// As above, on the handler's own executor, such as a coroutine's.
template <
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep_until(clamped_time_point when, Token&& token = Token(),
                       detail::call_site where = detail::call_site::current()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep_here{where}, token, detail::time_point(when));
}

/// As the first, until a time on the wall clock. It follows steps of that clock as `wall_timer`
/// does.
template <class Duration, detail::io_executor Executor,
          detail::asio::completion_token_for<void(detail::error_code)> Token =
              detail::asio::default_completion_token_t<Executor>>
auto async_sleep_until(const Executor& ex, std::chrono::sys_time<Duration> when,
                       Token&& token = Token(),
                       detail::call_site where = detail::call_site::current()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep<Executor>{ex, where}, token,
      detail::wall_time(clamped_wall_time(when)));
}

/// As above, on a context's executor.
template <
    class Duration, detail::execution_context Context,
    detail::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
auto async_sleep_until(Context& context, std::chrono::sys_time<Duration> when,
                       Token&& token = Token(),
                       detail::call_site where = detail::call_site::current()) {
  return async_sleep_until(context.get_executor(), when, std::forward<Token>(token), where);
}

/// As above, on the handler's own executor, such as a coroutine's.
template <class Duration, detail::asio::completion_token_for<void(detail::error_code)> Token =
                              detail::default_token>
auto async_sleep_until(std::chrono::sys_time<Duration> when, Token&& token = Token(),
                       detail::call_site where = detail::call_site::current()) {
  return detail::asio::async_initiate<Token, void(detail::error_code)>(
      detail::initiate_sleep_here{where}, token, detail::wall_time(clamped_wall_time(when)));
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
