#pragma once

// What a task's function may be, and how it is called.

#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/task_handle.hpp>

#include <concepts>
#include <type_traits>
#include <utility>

namespace tickwheel::detail {

/// Takes nothing, or its own handle.
template <class F>
concept task_function =
    std::move_constructible<F> && (std::invocable<F&> || std::invocable<F&, task_handle&>);

template <task_function F>
decltype(auto) call_task(F& function, [[maybe_unused]] task_handle& self) {
  if constexpr (std::invocable<F&>) {
    return function();
  } else {
    return function(self);
  }
}

template <task_function F>
using call_result = decltype(call_task(std::declval<F&>(), std::declval<task_handle&>()));

template <class F>
concept coroutine_task = task_function<F> && asio_awaitable<call_result<F>>;

template <class Result>
struct awaited : std::type_identity<Result> {};

template <asio_awaitable Result>
struct awaited<Result> : std::type_identity<typename Result::value_type> {};

/// What the function returns or, if it is a coroutine, what that does.
template <task_function F>
using task_result = typename awaited<call_result<F>>::type;

}  // namespace tickwheel::detail
