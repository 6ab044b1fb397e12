#pragma once

// How long a cancelled operation is left alone before the cancellation is repeated.

#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/timeout/reset_watch.hpp>

#include <chrono>
#include <exception>
#include <optional>
#include <tuple>

namespace tickwheel::detail {

/// Whether an operation completes as `co_spawn` does, perhaps under `as_tuple`.
template <class Signature>
inline constexpr bool completes_as_coroutine = false;

template <class... Values>
inline constexpr bool completes_as_coroutine<void(std::exception_ptr, Values...)> = true;

template <class... Values>
inline constexpr bool completes_as_coroutine<void(std::tuple<std::exception_ptr, Values...>)> =
    true;

/// For an operation that the library cannot see into.
struct default_repeat_rule {
  /// A coroutine may be cleaning up, or may have missed the cancellation.
  [[nodiscard]] static duration grace(bool is_coroutine) noexcept {
    return is_coroutine ? std::chrono::seconds(5) : duration::zero();
  }

  static constexpr bool repeats_outside_cancellation = false;
};

/// For an attempt, and for a coroutine that the library spawns.
struct repeat_rule {
  [[nodiscard]] duration grace(bool is_coroutine) const noexcept {
    if (policy_grace) return *policy_grace;
    const coroutine_reset reset = resets.answer();
    if (reset == coroutine_reset::unknown) return default_repeat_rule::grace(is_coroutine);
    return reset == coroutine_reset::done ? duration::max() : duration::zero();
  }

  std::optional<duration> policy_grace;
  bool repeats_outside_cancellation = false;
  reset_watch resets;
};

}  // namespace tickwheel::detail
