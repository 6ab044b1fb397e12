#pragma once

#include <chrono>
#include <concepts>
#include <string>
#include <string_view>

namespace tickwheel::detail {

/// In the largest unit that it fills, such as `1.5 s`.
std::string describe(std::chrono::nanoseconds value);

[[noreturn]] void reject(std::string_view field, std::chrono::nanoseconds value,
                         std::string_view allowed);
[[noreturn]] void reject(std::string_view field, double value, std::string_view allowed);

/// Unless `holds`, throws `std::invalid_argument` naming the field, its value and what is allowed.
template <class Value>
void require(bool holds, std::string_view field, const Value& value, std::string_view allowed) {
  if (holds) return;
  if constexpr (std::integral<Value>) {
    reject(field, static_cast<double>(value), allowed);
  } else {
    reject(field, value, allowed);
  }
}

/// For a limit that zero turns off.
inline void require_limit(std::string_view field, std::chrono::nanoseconds value) {
  require(value.count() >= 0, field, value, "zero (no limit) or more");
}

inline void require_positive(std::string_view field, std::chrono::nanoseconds value) {
  require(value.count() > 0, field, value, "more than zero");
}

}  // namespace tickwheel::detail
