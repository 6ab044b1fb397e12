#pragma once

// Cancellation is an edge, and some operations forget one that lands between two of their steps.
// So a limit repeats its cancellation until the operation has ended.

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <chrono>
#include <utility>

namespace tickwheel::detail {

/// The time of the repeat after `now`, if they began at `first`.
///
/// The pause is a sixteenth of the overrun, from a millisecond to a second. On virtual time it goes
/// on growing, and the repeats stop after a day, so that `run_virtual` returns.
constexpr time_point next_repeat(time_point first, time_point now, bool is_virtual) noexcept {
  using namespace std::chrono_literals;
  const duration overrun = between(first, now);
  const duration pause = std::max<duration>(overrun / 16, 1ms);
  if (is_virtual) return overrun > 24h ? never : later_by(now, pause);
  return later_by(now, std::min<duration>(pause, 1s));
}

/// When one operation is cancelled again.
class repeat_schedule {
 public:
  /// Notes that the operation should have ended by `now`, and moves `next_at` on. The repeats begin
  /// `grace` after the first call. Returns whether they have begun.
  bool advance(time_point now, bool is_virtual, duration grace = duration::zero()) noexcept {
    first_ = std::min(first_, now);
    const time_point from = later_by(first_, grace);
    next_at_ = now < from ? from : next_repeat(from, now, is_virtual);
    return now >= from;
  }

  [[nodiscard]] bool started() const noexcept { return first_ != never; }
  [[nodiscard]] time_point next_at() const noexcept { return next_at_; }

 private:
  time_point first_ = never;
  time_point next_at_ = never;
};

/// While it lasts, says whether what this thread emits is a repeat. Asio's signal cannot carry
/// that, and a limit further in needs it to spare a clean-up from the repeats of one further out.
class repeat_scope : pinned {
 public:
  explicit repeat_scope(bool is_repeat) noexcept : outer_(std::exchange(flag(), is_repeat)) {}
  ~repeat_scope() { flag() = outer_; }

  [[nodiscard]] static bool is_repeat() noexcept { return flag(); }

 private:
  static bool& flag() noexcept {
    thread_local bool value = false;
    return value;
  }

  bool outer_;
};

}  // namespace tickwheel::detail
