#pragma once

// Calling a coroutine only makes an `awaitable`. A tool that dropped it would never run its body.

#include <concepts>
#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>

namespace tickwheel::detail {

/// An `asio::awaitable`. It is known by its members, since this layer does not include Asio.
template <class T>
concept asio_awaitable = requires(T& result) {
  typename std::remove_cvref_t<T>::executor_type;
  result.valid();
  result.await_ready();
};

/// Fails to compile if a callback of type `F` returns an `awaitable`.
template <class F, class... Args>
constexpr void refuse_coroutine() noexcept {
  static_assert(!asio_awaitable<std::invoke_result_t<F&, Args...>>,
                "tickwheel: this callback returns an awaitable, which would never run. "
                "Pass a plain function that starts the coroutine with asio::co_spawn.");
}

/// A `std::function<void(Args...)>` that refuses a coroutine.
template <class... Args>
class callback : public std::function<void(Args...)> {
 public:
  callback() noexcept = default;
  callback(std::nullptr_t) noexcept {}

  template <class F>
    requires(!std::derived_from<F, callback> && std::invocable<F&, Args...>)
  callback(F target) : std::function<void(Args...)>(std::move(target)) {
    refuse_coroutine<F, Args...>();
  }
};

}  // namespace tickwheel::detail
