#pragma once

#include <tickwheel/detail/support/call_site.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/wheel_options.hpp>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>

namespace tickwheel::detail {

/// From now on, `log_warning` notices when spdlog's default logger is destroyed at exit. That then
/// happens after the destruction of any static object whose constructor is running now.
void watch_default_logger();

/// Logs what `message` returns. A failure to format or to log is ignored.
void log_warning(const wheel_options& options,
                 const std::function<std::string()>& message) noexcept;

/// Logs that `holds` objects from `hold_time` have kept virtual time from moving.
void warn_of_held_time(const wheel_options& options, duration held_for, std::uint64_t holds,
                       call_site latest) noexcept;

/// Gathers refused and late waits, and reports each kind at most every ten seconds.
class warnings {
 public:
  struct report {
    void log(const wheel_options& options) const noexcept;

    std::uint64_t refused = 0;
    std::uint64_t late = 0;
    duration worst{};
  };

  /// A `late_limit` of zero is none.
  explicit warnings(duration late_limit) noexcept
      : late_limit_(late_limit == duration::zero() ? duration::max() : late_limit) {}

  // Each of these two returns whether that is the first of its kind since the latest report.

  [[nodiscard]] bool note_refused() noexcept { return ++unreported_.refused == 1; }

  [[nodiscard]] bool note_lateness(duration late) noexcept {
    if (late <= late_limit_) return false;
    unreported_.worst = std::max(unreported_.worst, late);
    return ++unreported_.late == 1;
  }

  /// When what is held back may be reported, or `never`.
  [[nodiscard]] time_point next_report() const noexcept {
    return std::min(unreported_.refused == 0 ? never : quiet_about_refused_until_,
                    unreported_.late == 0 ? never : quiet_about_late_until_);
  }

  /// Removes what may be reported at `now`.
  [[nodiscard]] report take(time_point now) noexcept;

 private:
  duration late_limit_;
  report unreported_;
  time_point quiet_about_refused_until_ = time_point::min();
  time_point quiet_about_late_until_ = time_point::min();
};

}  // namespace tickwheel::detail
