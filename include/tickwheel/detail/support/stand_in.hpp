#pragma once

#include <chrono>
#include <concepts>
#include <utility>

namespace tickwheel::detail {

template <class Rep, class Period>
void takes_chrono(const std::chrono::duration<Rep, Period>&);

template <class Clock, class Duration>
void takes_chrono(const std::chrono::time_point<Clock, Duration>&);

/// `T` is no duration or time point, but converts to `Plain`, as `std::atomic<Plain>` does. If it
/// can make a `Clamped` by itself, a second way would be ambiguous, so it does not count.
template <class T, class Plain, class Clamped>
concept stands_in_for = !requires(T& value) {
  detail::takes_chrono(value);
} && std::convertible_to<T, Plain> && !requires { std::declval<T>().operator Clamped(); };

}  // namespace tickwheel::detail
