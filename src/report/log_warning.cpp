// Where warnings go. No other source uses spdlog's loggers.

#include <tickwheel/detail/report/warnings.hpp>

#include <tickwheel/detail/support/pinned.hpp>

#if !defined(TICKWHEEL_NO_SPDLOG)
#include <spdlog/spdlog.h>
#endif

#include <atomic>
#include <cstdio>

namespace tickwheel::detail {

#if defined(TICKWHEEL_NO_SPDLOG)

void watch_default_logger() {}

static void write_to_log(const wheel_options& /*options*/, const std::string& text) {
  std::fprintf(stderr, "%s\n", text.c_str());
}

#else

static constinit std::atomic<bool> default_logger_gone{false};

void watch_default_logger() {
  struct sentinel : pinned {
    // spdlog's registry is made first, and so destroyed later.
    sentinel() { static_cast<void>(spdlog::default_logger()); }
    ~sentinel() { default_logger_gone = true; }
  };
  static const sentinel until_exit;
}

static void write_to_log(const wheel_options& options, const std::string& text) {
  std::shared_ptr<spdlog::logger> logger = options.logger;
  if (!logger && !default_logger_gone) logger = spdlog::default_logger();
  if (logger) logger->log(spdlog::level::warn, spdlog::string_view_t(text));
}

#endif

void log_warning(const wheel_options& options,
                 const std::function<std::string()>& message) noexcept {
  try {
    const std::string text = "tickwheel: " + message();
    if (options.on_warning) {
      options.on_warning(text);
    } else {
      write_to_log(options, text);
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): a failing log sink must not cost a timer.
  }
}

}  // namespace tickwheel::detail
