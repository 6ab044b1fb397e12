#include <tickwheel/detail/core/warnings.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <spdlog/spdlog.h>

#include <utility>

namespace tickwheel::detail {

void log_warning(const wheel_options& options,
                 const std::function<std::string()>& message) noexcept {
  try {
    const auto logger = options.logger ? options.logger : spdlog::default_logger();
    if (logger) logger->warn("tickwheel: {}", message());
  } catch (...) {  // NOLINT(bugprone-empty-catch): a failing log sink must not cost a timer.
  }
}

void warnings::report::log(const wheel_options& options) const noexcept {
  if (refused != 0) {
    log_warning(options, [&] {
      return fmt::format("refused {} wait(s): wheel_options::max_pending is {}", refused,
                         options.max_pending);
    });
  }
  if (late != 0) {
    log_warning(options, [&] {
      return fmt::format(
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
