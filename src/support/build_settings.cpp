#include <tickwheel/detail/support/build_settings.hpp>

namespace tickwheel::detail {

#if defined(TICKWHEEL_STANDALONE_ASIO)
void needs_library_built_with_TICKWHEEL_STANDALONE_ASIO_on() noexcept {}
#else
void needs_library_built_with_TICKWHEEL_STANDALONE_ASIO_off() noexcept {}
#endif

#if defined(TICKWHEEL_NO_SPDLOG)
void needs_library_built_with_TICKWHEEL_WITH_SPDLOG_off() noexcept {}
#else
template <int Major, int Minor>
void needs_library_built_with_spdlog() noexcept {}

template void needs_library_built_with_spdlog<SPDLOG_VER_MAJOR, SPDLOG_VER_MINOR>() noexcept;
#endif

}  // namespace tickwheel::detail
