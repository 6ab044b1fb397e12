#pragma once

// Makes a `clamped_duration` format as `nanoseconds` do. A formatter is chosen by exact type, so
// that of the base class does not serve. fmt 10 and later need only the class's `format_as`.

#include <spdlog/tweakme.h>

#include <chrono>

// Since fmt 11 brought base.h, core.h is slow to compile. Before that it is small.
#if defined(SPDLOG_FMT_EXTERNAL) && __has_include(<fmt/core.h>) && !__has_include(<fmt/base.h>)
#include <fmt/core.h>
#endif

namespace tickwheel {
class clamped_duration;
}

#if defined(FMT_VERSION) && FMT_VERSION < 100000
template <class Char>
struct fmt::formatter<tickwheel::clamped_duration, Char>
    : fmt::formatter<std::chrono::nanoseconds, Char> {};
#endif

// libc++ had std::format for two releases before it said so.
#if defined(__cpp_lib_format) || (defined(_LIBCPP_VERSION) && _LIBCPP_VERSION >= 170000)
template <class Char>
struct std::formatter<tickwheel::clamped_duration, Char>
    : std::formatter<std::chrono::nanoseconds, Char> {
  template <class Context>
  auto format(const std::chrono::nanoseconds& value, Context& context) const {
    return std::formatter<std::chrono::nanoseconds, Char>::format(value, context);
  }
};
#endif
