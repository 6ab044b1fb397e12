#pragma once

#include <tickwheel/detail/timeout/limited_token.hpp>

#include TICKWHEEL_ASIO_HEADER(awaitable.hpp)
#include TICKWHEEL_ASIO_HEADER(co_spawn.hpp)
#include TICKWHEEL_ASIO_HEADER(this_coro.hpp)
#include TICKWHEEL_ASIO_HEADER(use_awaitable.hpp)

#include <optional>

namespace tickwheel::detail {

template <class T>
inline constexpr bool is_awaitable = false;

#if defined(TICKWHEEL_HAS_CO_AWAIT)

template <class T, class Executor>
inline constexpr bool is_awaitable<asio::awaitable<T, Executor>> = true;

// `co_spawn` needs a result that has a default constructor.
template <class T, class Executor>
asio::awaitable<std::optional<T>, Executor> as_optional(asio::awaitable<T, Executor> body) {
  co_return co_await std::move(body);
}

template <class Limit, class T, class Executor>
asio::awaitable<T, Executor> limit_coroutine(Limit limit, asio::awaitable<T, Executor> body,
                                             asio::cancellation_type type) {
  const Executor ex = co_await asio::this_coro::executor;
  const auto token = limit_token(ex, limit, asio::use_awaitable_t<Executor>(), type, no_grace());
  if constexpr (std::is_void_v<T>) {
    co_await asio::co_spawn(ex, std::move(body), token);
  } else {
    std::optional<T> result = co_await asio::co_spawn(ex, as_optional(std::move(body)), token);
    co_return std::move(*result);
  }
}

#endif

/// What `timeout` and `deadline` return.
template <class Limit, class Executor, class Token>
auto apply_limit(Executor ex, Limit limit, Token&& token, asio::cancellation_type type) {
  if constexpr (is_awaitable<Token> && std::same_as<Executor, no_executor>) {
    return limit_coroutine(limit, std::forward<Token>(token), type);
  } else {
    static_assert(!is_awaitable<std::decay_t<Token>>,
                  "a coroutine runs on the executor of the one that awaits it, and is moved in: "
                  "write timeout(limit, coroutine()) or timeout(limit, std::move(coroutine))");
    return limit_token(std::move(ex), limit, std::forward<Token>(token), type,
                       grace_for_coroutines());
  }
}

}  // namespace tickwheel::detail
