#include <tickwheel/detail/report/warnings.hpp>

#include <tickwheel/detail/support/require.hpp>

#include "../support/concat.hpp"
#include "../support/printable.hpp"

#include <utility>

namespace tickwheel::detail {

void warn_of_held_time(const wheel_options& options, duration held_for, std::uint64_t holds,
                       call_site latest) noexcept {
  log_warning(options, [&] {
    return concat("virtual time has been held for ", describe(held_for),
                  " of real time; release what hold_time() returned. ", holds,
                  " hold(s) exist, and the latest was taken at ", printable(latest.file()), ":",
                  latest.line());
  });
}

void warnings::report::log(const wheel_options& options) const noexcept {
  if (refused != 0) {
    log_warning(options, [&] {
      return concat("refused ", refused, " wait(s): wheel_options::max_pending is ",
                    options.max_pending);
    });
  }
  if (late != 0) {
    log_warning(options, [&] {
      return concat(late, " timer(s) ran more than ", describe(options.late_warning),
                    " late, the worst by ", describe(worst), "; is a handler blocking?");
    });
  }
}

warnings::report warnings::take(time_point now) noexcept {
  const time_point quiet_until = later_by(now, std::chrono::seconds(10));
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
