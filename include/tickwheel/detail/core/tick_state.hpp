#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tickwheel::detail {

/// Decides when the system timer is set, and how much each tick may deliver. It reads no clock and
/// does no I/O: each event returns what its owner should do.
class tick_state {
 public:
  enum class action : std::uint8_t {
    none,
    set_timer,     ///< For `wanted_at()`. Then call `timer_set`.
    cancel_timer,  ///< Then call `cancel_returned`.
  };

  struct tick {
    /// The reactor has polled since this time, so I/O that was ready by then is queued already.
    /// Only what was due by then may be delivered.
    time_point horizon;

    /// How many deliveries it may queue, and entries it may move.
    std::size_t budget;

    /// When to set the spare timer for, should this tick be behind. `never` unless the loop is
    /// busy.
    time_point spare_at;
  };

  /// A tick comes by this time.
  [[nodiscard]] time_point wanted_at() const noexcept { return wanted_at_; }

  /// Something needs a tick at `when`.
  [[nodiscard]] action need(time_point when, time_point now) noexcept {
    // Never in the past, so a timer that has expired is not put off by a still earlier deadline.
    wanted_at_ = std::min(wanted_at_, std::max(when, now));
    return next();
  }

  void timer_set() noexcept { set_for_ = wanted_at_; }

  /// If the timer was not `cancelled`, its tick is on the way, and will see to everything.
  [[nodiscard]] action cancel_returned(bool cancelled) noexcept {
    cancelling_ = cancelled;
    set_for_ = cancelled ? never : set_for_;
    wanted_at_ = cancelled ? wanted_at_ : set_for_;
    return next();
  }

  /// The handler of the cancelled wait has run.
  [[nodiscard]] action cancel_completed() noexcept {
    cancelling_ = false;
    return next();
  }

  /// What is still to be done, as after a `set_timer` that failed.
  [[nodiscard]] action next() const noexcept {
    if (wanted_at_ >= set_for_) return action::none;
    if (set_for_ == never) return action::set_timer;
    // One cancellation at a time bounds the memory that the timer's waits need.
    return cancelling_ ? action::none : action::cancel_timer;
  }

  /// The system timer has expired. Nothing sets it again until `resume` or `end_tick`.
  ///
  /// The budget grows with the time that the loop has spent on other work since the last tick. So a
  /// crowd leaves an idle loop free for I/O, and a busy loop does not fall behind.
  [[nodiscard]] tick begin_tick(time_point horizon, time_point now) noexcept {
    wanted_at_ = set_for_ = in_tick;
    batch_begun_ = true;  // Another thread may take a turn before the tick has ended.
    const duration after_batch = between(std::max(horizon, batch_ended_), now);
    const duration other_work =
        std::exchange(before_batch_, {}) + std::max(after_batch, duration());
    const auto microseconds = std::min<duration>(other_work, longest_counted).count() / 1000;
    return {horizon, least_budget + (per_microsecond * static_cast<std::size_t>(microseconds)),
            other_work > long_pass ? later_by(now, long_pass) : never};
  }

  /// The wheel next needs a tick at `when`. A tick that knows this may say so before it has ended.
  [[nodiscard]] action resume(time_point when, time_point now) noexcept {
    if (!resumed()) wanted_at_ = set_for_ = never;
    return need(when, now);
  }

  [[nodiscard]] bool resumed() const noexcept { return set_for_ != in_tick; }

  /// The tick has queued its batch. The wheel next needs one at `when`.
  [[nodiscard]] action end_tick(time_point when, time_point now) noexcept {
    batch_ended_ = now;
    batch_begun_ = false;
    return resume(when, now);
  }

  [[nodiscard]] bool batch_begun() const noexcept { return batch_begun_; }

  /// A handler of the batch is starting. What ran before the first one was other work, and so is
  /// what runs after the last.
  void note_turn(time_point now) noexcept {
    if (!std::exchange(batch_begun_, true)) before_batch_ = between(batch_ended_, now);
    batch_ended_ = now;
  }

  /// The time up to `now` was not spent on work.
  void note_idle(time_point now) noexcept { batch_ended_ = now; }

 private:
  static constexpr std::size_t least_budget = 256;
  static constexpr std::size_t per_microsecond = 16;
  static constexpr duration longest_counted = std::chrono::seconds(10);  // Against overflow.

  /// Longer than it takes from the start of a tick to the end of the poll that is queued behind it.
  static constexpr duration long_pass = std::chrono::milliseconds(1);

  /// Stands for the timer's time while its tick runs. Nothing can need an earlier one.
  static constexpr time_point in_tick = time_point::min();

  time_point wanted_at_ = never;
  time_point set_for_ = never;
  time_point batch_ended_ = time_point::min();
  duration before_batch_{};
  bool batch_begun_ = true;
  bool cancelling_ = false;
};

}  // namespace tickwheel::detail
