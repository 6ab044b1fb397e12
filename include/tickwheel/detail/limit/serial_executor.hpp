#pragma once

#include <tickwheel/detail/asio/handler_executor.hpp>

#include TICKWHEEL_ASIO_HEADER(any_completion_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(use_future.hpp)

#if TICKWHEEL_ASIO_MACRO(VERSION) >= 103800
#include TICKWHEEL_ASIO_HEADER(inline_executor.hpp)
#endif

namespace tickwheel::detail {

template <class A, class B>
inline constexpr bool same_template = false;

template <template <class...> class T, class... As, class... Bs>
inline constexpr bool same_template<T<As...>, T<Bs...>> = true;

using future_executor = asio::associated_executor_t<
    asio::async_result<asio::use_future_t<>, void()>::completion_handler_type>;

/// An executor that is known to run a function on whichever thread calls it, or on any.
template <class Executor>
concept runs_anywhere =
    same_template<Executor, future_executor> || same_template<Executor, asio::system_executor>
#if TICKWHEEL_ASIO_MACRO(VERSION) >= 103800
    || same_template<Executor, asio::inline_executor>
#endif
    ;

template <class Handler>
concept has_serial_executor =
    has_own_executor<Handler> &&
    !runs_anywhere<asio::associated_executor_t<Handler, asio::any_io_executor>>;

/// Where the steps of an operation run one at a time, and so where it may be cancelled.
template <class Handler, executor IoExecutor>
auto serial_executor(const Handler& handler, const IoExecutor& io) noexcept {
  if constexpr (has_serial_executor<Handler>) {
    return handler_executor(handler, io);
  } else {
    return io;
  }
}

}  // namespace tickwheel::detail
