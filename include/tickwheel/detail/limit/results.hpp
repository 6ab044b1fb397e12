#pragma once

// Reading and making the results of operations that the library does not know.

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/erased_executor.hpp>

#include TICKWHEEL_ASIO_HEADER(experimental/channel_error.hpp)
#include TICKWHEEL_ASIO_HEADER(multiple_exceptions.hpp)

#include <exception>
#include <system_error>
#include <tuple>

namespace tickwheel::detail {

template <class T>
concept error_result =
    std::same_as<std::decay_t<T>, error_code> || std::same_as<std::decay_t<T>, std::exception_ptr>;

inline error_code code_of(error_code ec) noexcept { return ec; }

/// The code that a `system_error`, Boost's or the standard one, carries, else none.
inline error_code code_of(const std::exception_ptr& exception) noexcept {
  try {
    if (exception) std::rethrow_exception(exception);
    return {};
  } catch (const system_error& failure) {
    return failure.code();
#if !defined(TICKWHEEL_STANDALONE_ASIO)
  } catch (const std::system_error& failure) {
    return failure.code();
#endif
  } catch (const asio::multiple_exceptions& several) {
    return code_of(several.first_exception());
  } catch (...) {
    return {};
  }
}

/// Channels have their own word for it.
inline bool is_cancellation(error_code ec) noexcept {
  return ec == asio::error::operation_aborted || ec == sys::errc::operation_canceled ||
         ec == asio::experimental::error::channel_cancelled;
}

inline bool may_be_cancellation(error_code ec) noexcept { return is_cancellation(ec); }

/// `multiple_exceptions` keeps only the first, so it may hide a cancellation.
inline bool may_be_cancellation(const std::exception_ptr& exception) noexcept {
  try {
    if (exception) std::rethrow_exception(exception);
    return false;
  } catch (const asio::multiple_exceptions&) {
    return true;
  } catch (...) {
    return is_cancellation(code_of(exception));
  }
}

template <error_result Error>
Error as_result(error_code ec) {
  if constexpr (std::same_as<Error, error_code>) {
    return ec;
  } else {
    return std::make_exception_ptr(system_error(ec));
  }
}

/// A result that can be made without its operation: a zero, or a closed socket.
template <class T>
concept blank_result =
    std::default_initializable<T> || std::constructible_from<T, const asio::any_io_executor&>;

template <blank_result T, io_executor Executor>
T make_blank([[maybe_unused]] const Executor& ex) {
  if constexpr (std::default_initializable<T>) {
    return T();
  } else {
    return T(to_any_executor(ex));
  }
}

/// The results of an operation that fails without having started, where they can be made.
template <class Signature>
struct failure_of {
  static constexpr bool possible = false;
};

template <error_result Error, class... Values>
  requires(blank_result<std::decay_t<Values>> && ...)
struct failure_of<void(Error, Values...)> {
  static constexpr bool possible = true;

  template <io_executor Executor>
  static auto make(error_code ec, [[maybe_unused]] const Executor& ex) {
    return std::tuple<std::decay_t<Error>, std::decay_t<Values>...>(
        as_result<std::decay_t<Error>>(ec), make_blank<std::decay_t<Values>>(ex)...);
  }
};

/// For `as_tuple(timeout(...))`.
template <class... Results>
  requires failure_of<void(Results...)>::possible
struct failure_of<void(std::tuple<Results...>)> {
  static constexpr bool possible = true;

  template <io_executor Executor>
  static auto make(error_code ec, const Executor& ex) {
    return std::make_tuple(failure_of<void(Results...)>::make(ec, ex));
  }
};

/// The `failure_of` the first signature that has one.
template <class First, class... Rest>
constexpr auto first_possible_failure() {
  if constexpr (failure_of<First>::possible || sizeof...(Rest) == 0) {
    return failure_of<First>{};
  } else {
    return first_possible_failure<Rest...>();
  }
}

}  // namespace tickwheel::detail
