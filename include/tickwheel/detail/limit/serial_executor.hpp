#pragma once

#include <tickwheel/detail/asio/asio.hpp>

#include <boost/asio/any_completion_executor.hpp>
#include <boost/asio/use_future.hpp>

namespace tickwheel::detail {

template <class A, class B>
inline constexpr bool same_template = false;

template <template <class...> class T, class... As, class... Bs>
inline constexpr bool same_template<T<As...>, T<Bs...>> = true;

using future_executor = asio::associated_executor_t<
    asio::async_result<asio::use_future_t<>, void()>::completion_handler_type>;

/// An executor that names a place, unlike those that run a function on whichever thread calls them.
template <class Executor>
concept place = std::same_as<Executor, asio::any_completion_executor> ||
                (io_executor<Executor> && !same_template<Executor, future_executor> &&
                 !same_template<Executor, asio::system_executor>);

template <class Handler>
concept has_own_place =
    has_own_executor<Handler> && place<asio::associated_executor_t<Handler, asio::any_io_executor>>;

/// Where the steps of an operation run one at a time, and so where it may be cancelled.
template <class Handler, executor IoExecutor>
auto serial_executor(const Handler& handler, const IoExecutor& io) noexcept {
  if constexpr (has_own_place<Handler>) {
    return asio::get_associated_executor(handler, io);
  } else {
    return io;
  }
}

}  // namespace tickwheel::detail
