#pragma once

#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/report/counters.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {

/// Keeps the loop's one wake-up no later than the next thing that is due. It reads no clock.
class wake_up {
 public:
  wake_up(bool is_virtual, event_loop& loop, admission& work, counters& counts) noexcept
      : is_virtual_(is_virtual), loop_(loop), work_(work), counts_(counts) {}

  /// A tick comes by this time.
  [[nodiscard]] time_point tick_by() const noexcept { return tick_by_; }

  /// Whatever has been left for the next tick to file is not due before this. A poll moves
  /// `tick_by` on while its tick is still queued.
  [[nodiscard]] time_point unfiled_from() const noexcept { return std::min(came_, tick_by_); }
  void note_all_filed() noexcept { came_ = never; }

  [[nodiscard]] bool in_tick() const noexcept { return tick_by_ == at_once; }

  /// Something needs a tick at `when`.
  void need(time_point when, time_point now) noexcept {
    // Never in the past, so a wake-up that has come is not set again for a still earlier deadline.
    when = std::max(when, now);
    if (when >= tick_by_) return;
    tick_by_ = set_for_ = when;
    if (is_virtual_) return static_cast<void>(note_virtual_time(now));
    // For a background alarm the context may have no work. So hold some, which a tick releases.
    if (!work_.holds_work() && !loop_.running_here()) {
      work_.hold_work();
      tick_by_ = set_for_ = now;
    }
    counts_.rearms.add();
    loop_.wake_at(set_for_);
  }

  /// The wake-up has come, and the loop has set the next for `next`.
  void replaced_by(time_point next) noexcept {
    came_ = std::min(came_, std::exchange(set_for_, next));
    if (!in_tick()) tick_by_ = next;
  }

  /// Returns whether the wake-up has come.
  bool note_virtual_time(time_point now) noexcept {
    if (now < set_for_) return false;
    tick_by_ = at_once;
    came_ = std::min(came_, set_for_);
    loop_.post_tick({std::exchange(set_for_, never), now});
    return true;
  }

  /// From here to `end_tick`, no wake-up is set. The tick finds out for itself what it needs next.
  void begin_tick() noexcept { tick_by_ = at_once; }

  void end_tick(time_point next, time_point now) noexcept {
    tick_by_ = set_for_;
    need(next, now);
  }

 private:
  static constexpr time_point at_once = time_point::min();

  time_point tick_by_ = never;
  time_point set_for_ = never;
  time_point came_ = never;  // The wake-up whose tick has yet to run.
  bool is_virtual_;
  event_loop& loop_;
  admission& work_;
  counters& counts_;
};

}  // namespace tickwheel::detail
