#pragma once

// How long a cancelled operation is left alone before the cancellation is repeated.

#include <tickwheel/detail/support/time.hpp>

#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>

namespace tickwheel::detail {

/// For a coroutine that catches the timeout, resets its cancellation state and says goodbye.
inline constexpr duration time_to_say_goodbye = std::chrono::seconds(5);

/// Whether an operation completes as `co_spawn` does, perhaps under `as_tuple`.
template <class Signature>
inline constexpr bool completes_as_coroutine = false;

template <class... Values>
inline constexpr bool completes_as_coroutine<void(std::exception_ptr, Values...)> = true;

template <class... Values>
inline constexpr bool completes_as_coroutine<void(std::tuple<std::exception_ptr, Values...>)> =
    true;

struct grace_for_coroutines {
  duration operator()(bool is_coroutine) const noexcept {
    return is_coroutine ? time_to_say_goodbye : duration::zero();
  }
};

struct no_grace {
  duration operator()(bool /*is_coroutine*/) const noexcept { return duration::zero(); }
};

/// For a coroutine whose cancellation state owns `witness`, and so drops it when it is reset.
struct grace_after_reset {
  duration operator()(bool /*is_coroutine*/) const noexcept {
    return witness.expired() ? time_to_say_goodbye : duration::zero();
  }

  std::weak_ptr<void> witness;
};

/// The grace that a policy has set, or else `Usual`.
template <class Usual>
struct chosen_grace {
  duration operator()(bool is_coroutine) const noexcept {
    return chosen ? *chosen : usual(is_coroutine);
  }

  std::optional<duration> chosen;
  [[no_unique_address]] Usual usual;
};

/// Repeats the caller's own cancellation too, after the same grace.
template <class Grace>
struct insistent : Grace {};

template <class Grace>
inline constexpr bool is_insistent = false;

template <class Grace>
inline constexpr bool is_insistent<insistent<Grace>> = true;

}  // namespace tickwheel::detail
