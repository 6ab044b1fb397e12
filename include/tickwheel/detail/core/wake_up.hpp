#pragma once

#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/core/tick_state.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/report/counters.hpp>

#include <utility>

namespace tickwheel::detail {

/// Carries out what a `tick_state` decides, on the system timer or on virtual time.
class wake_up {
 public:
  wake_up(const wheel_clock& clock, event_loop& loop, counters& counts) noexcept
      : clock_(clock), loop_(loop), counts_(counts) {}

  [[nodiscard]] time_point wanted_at() const noexcept { return state_.wanted_at(); }

  /// The time that the timer was last set for.
  [[nodiscard]] time_point set_for() const noexcept { return set_for_; }

  void need(time_point when, time_point now) noexcept { perform(state_.need(when, now)); }
  void cancel_completed() noexcept { perform(state_.cancel_completed()); }
  void note_idle(time_point now) noexcept { state_.note_idle(now); }
  [[nodiscard]] bool batch_begun() const noexcept { return state_.batch_begun(); }
  void note_turn(time_point now) noexcept { state_.note_turn(now); }

  [[nodiscard]] tick_state::tick begin_tick(time_point now) noexcept {
    return state_.begin_tick(horizon_, now);
  }

  /// For a tick that finds that the next deadline has passed already.
  void set_for_next_poll(const tick_state::tick& current, time_point now) noexcept;

  void end_tick(time_point when, time_point now) noexcept { perform(state_.end_tick(when, now)); }

  /// Has `engine::tidy_up` called.
  void request_tidy_up() noexcept {
    if (!std::exchange(tidy_up_queued_, true)) loop_.post_tidy_up();
  }

  /// For `engine::tidy_up`. Sets a timer that could not be set before, or throws again.
  void tidy_up() {
    tidy_up_queued_ = false;
    if (state_.next() == tick_state::action::set_timer) set_timer();
  }

  /// Virtual time has moved. Returns whether that ended a sleep.
  bool expire_virtual_timer() noexcept;

 private:
  void perform(tick_state::action what) noexcept {
    if (what != tick_state::action::none) change_timer(what);
  }

  void change_timer(tick_state::action what) noexcept;
  void set_timer();

  tick_state state_;
  time_point set_for_;
  time_point horizon_;
  bool virtual_timer_set_ = false;
  bool tidy_up_queued_ = false;
  const wheel_clock& clock_;
  event_loop& loop_;
  counters& counts_;
};

}  // namespace tickwheel::detail
