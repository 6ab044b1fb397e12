#include <tickwheel/detail/report/warnings.hpp>

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/require.hpp>

#include "../support/format.hpp"
#include "../support/printable.hpp"

#include <spdlog/spdlog.h>

#include <atomic>
#include <utility>

namespace tickwheel::detail {

namespace {

constinit std::atomic<bool> default_logger_gone{false};

}  // namespace

void watch_default_logger() {
  struct sentinel : pinned {
    // spdlog's registry is made first, and so destroyed later.
    sentinel() { static_cast<void>(spdlog::default_logger()); }
    ~sentinel() { default_logger_gone = true; }
  };
  static const sentinel until_exit;
}

void log_warning(const wheel_options& options,
                 const std::function<std::string()>& message) noexcept {
  if (!options.logger && default_logger_gone) return;
  try {
    const auto logger = options.logger ? options.logger : spdlog::default_logger();
    if (logger) logger->log(spdlog::level::warn, spdlog::string_view_t("tickwheel: " + message()));
  } catch (...) {  // NOLINT(bugprone-empty-catch): a failing log sink must not cost a timer.
  }
}

void warn_of_held_time(const wheel_options& options, duration held_for, std::uint64_t holds,
                       call_site latest) noexcept {
  log_warning(options, [&] {
    return fmt_lib::format(
        "virtual time has been held for {} of real time; release what hold_time() returned. {} "
        "hold(s) exist, and the latest was taken at {}:{}",
        describe(held_for), holds, printable(latest.file()), latest.line());
  });
}

void warnings::report::log(const wheel_options& options) const noexcept {
  if (refused != 0) {
    log_warning(options, [&] {
      return fmt_lib::format("refused {} wait(s): wheel_options::max_pending is {}", refused,
                             options.max_pending);
    });
  }
  if (late != 0) {
    log_warning(options, [&] {
      return fmt_lib::format(
          "{} timer(s) ran more than {} late, the worst by {}; is a handler blocking?", late,
          describe(options.late_warning), describe(worst));
    });
  }
}

warnings::report warnings::take(time_point now) noexcept {
  const time_point quiet_until = later_by(now, std::chrono::seconds(10));
  news_ = false;
  report taken;
  if (unreported_.refused != 0 && now >= quiet_about_refused_until_) {
    taken.refused = std::exchange(unreported_.refused, 0);
    quiet_about_refused_until_ = quiet_until;
  }
  if (unreported_.late != 0 && now >= quiet_about_late_until_) {
    taken.late = std::exchange(unreported_.late, 0);
    taken.worst = std::exchange(unreported_.worst, {});
    quiet_about_late_until_ = quiet_until;
  }
  return taken;
}

}  // namespace tickwheel::detail
