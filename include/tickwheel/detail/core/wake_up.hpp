#pragma once

#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <algorithm>
#include <cstdint>

namespace tickwheel::detail {

/// Decides when the next tick runs. There is one chain of ticks, and only a tick sets the system
/// timer. Whoever needs it earlier interrupts that, which cannot fail.
class wake_up {
 public:
  wake_up(const wheel_clock& clock, event_loop& loop) noexcept : clock_(clock), loop_(loop) {}

  /// The wheel is looked at by this tick. Zero if that is about to happen in any case.
  [[nodiscard]] tick_t tick() const noexcept { return tick_; }

  /// When the coming tick should run, or should have.
  [[nodiscard]] time_point wanted_at() const noexcept { return wanted_at_; }

  [[nodiscard]] bool sleeps_for_wheel() const noexcept {
    return state_ == states::asleep && tick_ != 0;
  }

  /// Sees that the wheel is looked at by tick `needed`.
  void need(tick_t needed, time_point now) noexcept {
    if (needed >= tick_) return;
    if (clock_.is_virtual() && needed > clock_.tick_at(now)) {
      plan(needed);
    } else {
      wake(now);
    }
  }

  /// Has a tick run as soon as the loop gets to it.
  void wake(time_point now) noexcept {
    if (state_ == states::asleep) loop_.interrupt();
    if (state_ == states::off || state_ == states::behind) loop_.post_tick();
    state_ = states::queued;
    tick_ = 0;
    wanted_at_ = std::min(wanted_at_, now);
  }

  /// Virtual time has moved. Returns whether that ended a sleep.
  bool wake_if_time_came(time_point now) noexcept {
    if (state_ != states::off || clock_.tick_at(now) < tick_) return false;
    wake(now);
    return true;
  }

  // A tick ends with one of the next three. If one throws, another tick is queued.

  /// Returns whether it set the system timer.
  bool sleep_until(tick_t next) {
    plan(next);
    state_ = states::off;
    if (next == no_tick || clock_.is_virtual()) return false;
    set_system_timer();
    return true;
  }

  /// Goes through the system timer, though the wheel does not need it.
  void sleep_briefly(time_point now) {
    tick_ = 0;
    wanted_at_ = now + std::chrono::microseconds(100);
    set_system_timer();
  }

  /// The wheel has more work than a tick does. The drains take over, until `caught_up`.
  void fall_behind() noexcept {
    state_ = states::behind;
    tick_ = 0;
    wanted_at_ = never;
  }

  void caught_up(time_point now) noexcept {
    if (state_ == states::behind) wake(now);
  }

 private:
  enum class states : std::uint8_t { off, queued, asleep, behind };

  void plan(tick_t next) noexcept {
    tick_ = next;
    wanted_at_ = next == no_tick ? never : clock_.start_of(next);
  }

  void set_system_timer() {
    try {
      loop_.sleep_until(wanted_at_);
      state_ = states::asleep;
    } catch (...) {
      state_ = states::off;
      wake(clock_.now());
      throw;
    }
  }

  tick_t tick_ = no_tick;
  states state_ = states::off;
  time_point wanted_at_ = never;
  const wheel_clock& clock_;
  event_loop& loop_;
};

}  // namespace tickwheel::detail
