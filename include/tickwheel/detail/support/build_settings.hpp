#pragma once

// Settings in which a program must agree with the compiled library. These functions do nothing. The
// library defines only those that match its own settings, so the linker's error names the cause.

#if !defined(TICKWHEEL_NO_SPDLOG)
#include <spdlog/version.h>
#endif

namespace tickwheel::detail {

// NOLINTBEGIN(readability-identifier-naming): the names are messages.
void needs_library_built_with_TICKWHEEL_STANDALONE_ASIO_on() noexcept;
void needs_library_built_with_TICKWHEEL_STANDALONE_ASIO_off() noexcept;
void needs_library_built_with_TICKWHEEL_WITH_SPDLOG_off() noexcept;
// NOLINTEND(readability-identifier-naming)

/// spdlog may change the layout of its classes in any minor version.
template <int Major, int Minor>
void needs_library_built_with_spdlog() noexcept;

inline void require_same_build_settings() noexcept {
#if defined(TICKWHEEL_STANDALONE_ASIO)
  needs_library_built_with_TICKWHEEL_STANDALONE_ASIO_on();
#else
  needs_library_built_with_TICKWHEEL_STANDALONE_ASIO_off();
#endif
#if defined(TICKWHEEL_NO_SPDLOG)
  needs_library_built_with_TICKWHEEL_WITH_SPDLOG_off();
#else
  needs_library_built_with_spdlog<SPDLOG_VER_MAJOR, SPDLOG_VER_MINOR>();
#endif
}

}  // namespace tickwheel::detail
