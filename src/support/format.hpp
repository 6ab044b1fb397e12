#pragma once

#include <spdlog/common.h>

namespace tickwheel::detail {

/// Whichever formatting library spdlog was built with.
#if defined(SPDLOG_USE_STD_FORMAT)
namespace fmt_lib = std;
#else
namespace fmt_lib = ::fmt;
#endif

}  // namespace tickwheel::detail
