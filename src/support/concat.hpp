#pragma once

// How the library builds its messages. It needs no formatting library, and ignores the locale.

#include <array>
#include <charconv>
#include <concepts>
#include <limits>
#include <string>
#include <string_view>

namespace tickwheel::detail {

/// As `printf` would write `value`: with `%f` for `fixed`, and with `%g` for `general`.
inline std::string to_text(double value, std::chars_format format, int precision) {
  std::array<char, std::numeric_limits<double>::max_exponent10 + 32> digits{};
  char* const first = digits.data();
  return {first, std::to_chars(first, first + digits.size(), value, format, precision).ptr};
}

inline std::string to_text(std::floating_point auto value) {
  return to_text(value, std::chars_format::general, std::numeric_limits<double>::digits10);
}

inline std::string to_text(std::integral auto value) { return std::to_string(value); }
inline std::string to_text(char value) { return {value}; }
inline std::string_view to_text(std::string_view text) { return text; }

template <class T>
concept text_or_number = requires(const T& part) { detail::to_text(part); };

/// The parts, one after the other: `concat("refused ", 3, " waits")`.
std::string concat(const text_or_number auto&... parts) {
  std::string text;
  (text.append(detail::to_text(parts)), ...);
  return text;
}

}  // namespace tickwheel::detail
