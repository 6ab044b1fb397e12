#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/support/stand_in.hpp>

#include <chrono>
#include <concepts>
#include <limits>
#include <ratio>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace tickwheel {

/// Nanoseconds that convert from any duration without overflow.
///
/// Every delay, limit and period in the library has this type, so `std::chrono::hours::max()` means
/// "never" where it would otherwise wrap. Fractions of a nanosecond round up.
class clamped_duration : public std::chrono::nanoseconds {
 public:
  /// Zero.
  constexpr clamped_duration() noexcept : std::chrono::nanoseconds(0) {}

  /// Saturates at `min()` and `max()`. Throws `std::invalid_argument` for NaN.
  template <class Rep, class Period>
  constexpr clamped_duration(const std::chrono::duration<Rep, Period>& value)
      : std::chrono::nanoseconds(clamp(value)) {}

  /// From anything else that converts to `nanoseconds`, such as an atomic or a setting of yours.
  template <detail::stands_in_for<std::chrono::nanoseconds, clamped_duration> T>
  constexpr clamped_duration(T&& value)  // NOLINT(bugprone-forwarding-reference-overload)
      : std::chrono::nanoseconds(plain(std::forward<T>(value))) {}

 private:
  static constexpr std::chrono::nanoseconds plain(std::chrono::nanoseconds value) { return value; }

  template <class Rep, class Period>
  static constexpr rep clamp(const std::chrono::duration<Rep, Period>& value) {
    using scale = std::ratio_divide<Period, std::nano>;
    constexpr rep most = std::numeric_limits<rep>::max();
    constexpr rep least = std::numeric_limits<rep>::min();
    if constexpr (std::integral<Rep> && scale::den == 1 && sizeof(Rep) <= sizeof(rep)) {
      using wide = std::conditional_t<std::is_signed_v<Rep>, rep, std::make_unsigned_t<rep>>;
      const wide count = value.count();
      if (count > static_cast<wide>(most / scale::num)) return most;
      if (static_cast<rep>(count) < least / scale::num) return least;
      return static_cast<rep>(count) * scale::num;
    } else {
      const auto exact = static_cast<long double>(value.count()) * scale::num / scale::den;
      if (exact >= static_cast<long double>(most)) return most;
      if (exact <= static_cast<long double>(least)) return least;
      if (!(exact < static_cast<long double>(most))) {
        throw std::invalid_argument("tickwheel: the duration is NaN; it must be a number");
      }
      const auto whole = static_cast<rep>(exact);
      return static_cast<long double>(whole) < exact ? whole + 1 : whole;
    }
  }
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
