#pragma once

#include <tickwheel/detail/limit/ensure_strand.hpp>
#include <tickwheel/detail/timeout/limited_token.hpp>

#include TICKWHEEL_ASIO_HEADER(awaitable.hpp)
#include TICKWHEEL_ASIO_HEADER(bind_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(co_spawn.hpp)
#include TICKWHEEL_ASIO_HEADER(deferred.hpp)
#include TICKWHEEL_ASIO_HEADER(this_coro.hpp)
#include TICKWHEEL_ASIO_HEADER(use_awaitable.hpp)

#include <optional>

namespace tickwheel::detail {

template <class T>
inline constexpr bool is_awaitable = false;

/// A function that takes nothing and returns an `awaitable`. A generic lambda is not asked: it may
/// be a handler whose body does not compile without arguments.
template <class F>
concept coroutine_function = (std::is_pointer_v<F> || requires { &F::operator(); }) &&
                             is_awaitable<std::invoke_result_t<F&>>;

/// An operation that has yet to be given its token. What `deferred(function)` returns is a token.
template <class T>
inline constexpr bool is_deferred_operation = asio::is_deferred<T>::value;

template <class Function>
inline constexpr bool is_deferred_operation<asio::deferred_function<Function>> = false;

#if defined(TICKWHEEL_HAS_CO_AWAIT)

template <class T, class Executor>
inline constexpr bool is_awaitable<asio::awaitable<T, Executor>> = true;

/// Runs `body` with `filter`. The result is optional because `co_spawn` needs a default
/// constructor.
template <class T, class Executor>
auto with_filter(asio::awaitable<T, Executor> body, reset_watch::filter filter)
    -> asio::awaitable<std::conditional_t<std::is_void_v<T>, void, std::optional<T>>, Executor> {
  co_await asio::this_coro::reset_cancellation_state(std::move(filter),
                                                     asio::enable_terminal_cancellation());
  co_return co_await std::move(body);
}

// The frame keeps the function, and so a lambda's captures, until its coroutine has ended.
template <coroutine_function F>
std::invoke_result_t<F&> call_coroutine(F function) {
  co_return co_await function();
}

template <class Limit, class T, class Executor>
asio::awaitable<T, Executor> limit_coroutine(Limit limit, call_site site,
                                             asio::awaitable<T, Executor> body,
                                             asio::cancellation_type type) {
  Executor ex = co_await asio::this_coro::executor;
  // Another type of executor cannot hold a strand, unless it is one.
  if constexpr (std::same_as<Executor, asio::any_io_executor>) ex = ensure_strand(ex);
  repeat_rule rule;
  auto watched = with_filter(std::move(body), rule.resets.make_filter());
  auto token = limit_token(no_executor(), limit, site,
                           asio::bind_executor(ex, asio::use_awaitable_t<Executor>()), type,
                           std::move(rule));
  if constexpr (std::is_void_v<T>) {
    co_await asio::co_spawn(ex, std::move(watched), std::move(token));
  } else {
    std::optional<T> result = co_await asio::co_spawn(ex, std::move(watched), std::move(token));
    co_return std::move(*result);
  }
}

#endif

/// What `timeout` and `deadline` return.
template <class Limit, class Executor, class Token>
auto apply_limit(Executor ex, Limit limit, call_site site, Token&& token,
                 asio::cancellation_type type) {
  using given = std::decay_t<Token>;
  constexpr bool runs_here = std::same_as<Executor, no_executor>;
  if constexpr (is_awaitable<Token> && runs_here) {
    return limit_coroutine(limit, site, std::forward<Token>(token), type);
  } else if constexpr (coroutine_function<given> && runs_here) {
    return limit_coroutine(limit, site, call_coroutine(std::forward<Token>(token)), type);
  } else if constexpr (is_deferred_operation<given>) {
    return std::forward<Token>(token)(
        limit_token(std::move(ex), limit, site, asio::deferred, type, default_repeat_rule()));
  } else if constexpr (is_abandoning<given>) {
    // The limit's cancellation has to reach that adapter, so the two change places.
    return abandoning(
        apply_limit(std::move(ex), limit, site, std::forward<Token>(token).token, type));
  } else {
    static_assert(!is_awaitable<given> && !coroutine_function<given>,
                  "a coroutine runs on the executor of the one that awaits it, and is moved in: "
                  "write timeout(limit, coroutine()) or timeout(limit, std::move(coroutine))");
    return limit_token(std::move(ex), limit, site, std::forward<Token>(token), type,
                       default_repeat_rule());
  }
}

}  // namespace tickwheel::detail
