#pragma once

#include <tickwheel/detail/asio/other_asio.hpp>
#include <tickwheel/detail/support/asio_choice.hpp>

#include TICKWHEEL_ASIO_HEADER(any_io_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(associated_allocator.hpp)
#include TICKWHEEL_ASIO_HEADER(associated_cancellation_slot.hpp)
#include TICKWHEEL_ASIO_HEADER(associated_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(async_result.hpp)
#include TICKWHEEL_ASIO_HEADER(error.hpp)
#include TICKWHEEL_ASIO_HEADER(execution.hpp)
#include TICKWHEEL_ASIO_HEADER(execution_context.hpp)
#include TICKWHEEL_ASIO_HEADER(executor_work_guard.hpp)
#include TICKWHEEL_ASIO_HEADER(is_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(recycling_allocator.hpp)
#include TICKWHEEL_ASIO_HEADER(system_executor.hpp)

#include <concepts>
#include <memory>
#include <type_traits>

#if defined(BOOST_ASIO_HAS_CO_AWAIT) || defined(ASIO_HAS_CO_AWAIT)
#define TICKWHEEL_HAS_CO_AWAIT
#endif

// For the functions in the `_impl.hpp` files. They are not templates, but they instantiate much of
// Asio, so a program may choose to compile them once; see <tickwheel/src.hpp>.
#if defined(TICKWHEEL_SEPARATE_COMPILATION)
#define TICKWHEEL_DECL
#else
#define TICKWHEEL_DECL inline
#endif

namespace tickwheel::detail {

template <class T>
concept executor = asio::execution::is_executor<T>::value || asio::is_executor<T>::value;

template <class T>
concept execution_context =
    not_from_other_asio<T> && std::convertible_to<T&, asio::execution_context&>;

/// An executor that names its context, and so can be given a timer.
template <class T>
concept io_executor =
    not_from_other_asio<T> &&
    (asio::is_executor<T>::value || (asio::execution::is_executor<T>::value &&
                                     asio::can_query<const T&, asio::execution::context_t>::value));

template <io_executor Executor>
auto& context_of(const Executor& ex) {
  if constexpr (std::derived_from<Executor, asio::any_io_executor>) {
    // Older versions of Asio do not check.
    if (!ex) throw asio::execution::bad_executor();
  }
  if constexpr (asio::execution::is_executor<Executor>::value) {
    return asio::query(ex, asio::execution::context);
  } else {
    return ex.context();
  }
}

/// A handler that does not fall back on the executor of the I/O object.
template <class Handler>
concept has_own_executor =
    std::same_as<asio::associated_executor_t<Handler, asio::any_io_executor>,
                 asio::associated_executor_t<Handler, asio::system_executor>>;

template <class Handler>
concept has_default_allocator =
    std::same_as<asio::associated_allocator_t<Handler>, std::allocator<void>>;

/// Holds work on an executor of either of Asio's two kinds.
template <executor Executor>
auto hold_work(const Executor& ex) {
  if constexpr (asio::execution::is_executor<Executor>::value) {
    return asio::prefer(ex, asio::execution::outstanding_work.tracked);
  } else {
    return asio::executor_work_guard<Executor>(ex);
  }
}

template <executor Executor>
using work_on = decltype(hold_work(std::declval<const Executor&>()));

using default_token = asio::default_completion_token_t<asio::any_io_executor>;

}  // namespace tickwheel::detail
