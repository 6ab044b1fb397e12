#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/lag/lag_probe.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <chrono>

namespace tickwheel {

/// Tells how far behind a context's loop has been lately, so that a server can shed load.
///
/// It sets a timer again and again, and notes how late each such *probe* is delivered. It counts as
/// one pending wait, in the background: it never keeps `run()` alive.
///
/// A move takes the measurements along; the source may then only be destroyed or assigned to.
///
/// Thread safety: every `const` member is safe from any thread, whatever the options.
class lag_monitor {
 public:
  /// Takes an executor or an execution context. A strand stands for its context. Each probe is due
  /// `period` after the previous one was delivered.
  ///
  /// Throws `std::invalid_argument` unless `period` is positive.
  lag_monitor(const detail::executor_or_context<>& ex, clamped_duration period)
      : probe_(detail::lag_probe::start(detail::driver_of(ex.get()).core(), period, ex.site())) {}

  /// The worst lateness of the latest four probes, and of one that is overdue now. So it grows for
  /// as long as the loop is blocked, and falls four periods after it has recovered.
  [[nodiscard]] std::chrono::nanoseconds recent() const noexcept { return probe_->recent(); }

  /// The time between probes.
  [[nodiscard]] std::chrono::nanoseconds period() const noexcept { return probe_->period(); }

 private:
  detail::lag_probe::owner probe_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
