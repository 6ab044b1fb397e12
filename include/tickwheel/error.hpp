#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/support/asio_choice.hpp>

#include <cstdint>
#include <type_traits>

namespace tickwheel {

/// The library's errors. Cancellation is `asio::error::operation_aborted`.
enum class error : std::uint8_t {
  timeout = 1,      ///< A time limit or deadline passed. Matches `errc::timed_out`.
  idle,             ///< A read or write made no progress. Matches `errc::timed_out`.
  too_many_timers,  ///< `wheel_options::max_pending` left no room.
  stopped,          ///< The scheduler was stopped, or the queue closed.
  too_slow,         ///< A peer fell below a stream's `min_rate`. Matches `errc::timed_out`.
};

/// The category of `error`. With Boost.Asio, its copies in several shared libraries compare equal.
const detail::sys::error_category& error_category() noexcept;

/// Lets an `error` convert to an `error_code`, and compare with one.
inline detail::error_code make_error_code(error value) noexcept {
  return {static_cast<int>(value), error_category()};
}

}  // namespace tickwheel

/// @cond
template <>
struct TICKWHEEL_SYSTEM_NAMESPACE::is_error_code_enum<tickwheel::error> : std::true_type {};
/// @endcond

#include <tickwheel/detail/support/pop_macros.hpp>
