#pragma once

#include <tickwheel/detail/core/due_list.hpp>
#include <tickwheel/detail/core/timer_entry.hpp>
#include <tickwheel/detail/core/wake_up.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/support/batch.hpp>
#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/wheel/wheel.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <cstddef>

namespace tickwheel::detail {

/// Where each pending entry is kept, and when a tick is needed for it.
///
/// There are two wheels. Long delays are in one that counts ticks. Short ones, on the real clock,
/// are in a fine one, so that they are punctual and long ones need no further cascade.
class schedule : pinned {
 public:
  schedule(const wheel_clock& clock, std::size_t slots, wake_up& ticks, due_list& due,
           wall_clock& wall, memory_source& memory);

  /// Puts the entry where its deadline belongs.
  void file(timer_entry& entry) noexcept {
    refresh(entry);
    // A deadline that is far off needs no precise clock.
    const time_point roughly_now = clock_.not_before_now();
    const bool is_far =
        entry.expiry > roughly_now && clock_.is_far(between(roughly_now, entry.expiry));
    file(entry, is_far ? roughly_now : clock_.now());
  }

  /// As above, for a caller that has read the clock.
  void file(timer_entry& entry, time_point now) noexcept {
    duration delay = between(now, entry.expiry);
    entry.overdue = delay <= duration::zero();
    if (entry.periodic) delay = std::min(delay, static_cast<elastic_entry&>(entry).period());
    entry.slack = clock_.slack_for(delay);
    if (entry.on_wall_clock && !closed_) ticks_.need(wall_.next_check(), clock_.now());
    const entry_state state = entry.state();
    // Each tick begins with a flush, which puts a staged entry right.
    if (state == entry_state::staged && entry.expiry >= ticks_.wanted_at()) return;
    if (state != entry_state::due && !(state == entry_state::filed && may_stay(entry))) move(entry);
  }

  /// Leaves a filed entry in its slot until the next `flush`.
  void stage(timer_entry& entry) noexcept {
    BOOST_ASSERT(entry.in_wheel());
    if (entry.state() == entry_state::staged) return;
    if (staged_.full()) flush();
    staged_.push(entry);
    entry.set_state(entry_state::staged);
  }

  void flush() noexcept;

  /// Takes the entry out of whatever list it is in. With `idle`, it may vanish at once.
  void remove(timer_entry& entry, entry_state next) noexcept {
    unlink(entry);
    if (entry.on_wall_clock && next == entry_state::idle) wall_clock::forget(wall_part_of(entry));
    entry.set_state(next);
  }

  /// Keeps an alarm that has rung, so that a shutdown still finds it.
  void file_without_deadline(timer_entry& entry) noexcept {
    remove(entry, entry_state::filed);
    entry.in_fine_wheel = false;
    coarse_.insert(entry, no_tick);
  }

  /// Gives `to` the waits and the place of `from`.
  void transfer(timer_entry& from, timer_entry& to) noexcept;

  /// When a wheel next has work, or `never`. Staged entries count.
  [[nodiscard]] time_point next_event() const noexcept;

  /// True only if a wheel has work after `from`, and by `to`.
  [[nodiscard]] bool has_work_between(time_point from, time_point to) const noexcept;

  [[nodiscard]] std::uint64_t moves() const noexcept { return coarse_.moves() + fine_.moves(); }

  /// What was due by this time may be delivered.
  [[nodiscard]] time_point horizon() const noexcept { return horizon_; }

  /// Moves what was due by `horizon` to the due list, in order, and then cascades ahead if `how`
  /// says so. Parks an alarm that judges silence, unless its deadline is no later than
  /// `seen_until`.
  ///
  /// Visits at most `steps` entries. Takes each visit and each further delivery from `budget`, and
  /// stops when that is spent. Returns false if work is left.
  bool collect(time_point horizon, time_point seen_until, wheel::cascade how, std::size_t steps,
               std::size_t& budget) noexcept;

  /// A deadline that had passed when it was set is not rounded up, so its slot can come before it.
  /// `collect` holds such an entry over for the next tick, where it keeps its place in line.
  [[nodiscard]] bool holds_over() const noexcept { return !held_over_.empty(); }

  /// An entry that is due is in no slot until its last turn. This is the earliest time by which one
  /// of those that this tick has collected has more to deliver.
  [[nodiscard]] time_point more_due_by() const noexcept { return more_due_by_; }

  void begin_tick() noexcept {
    caught_up_.take_all(held_over_);
    more_due_by_ = never;
  }

  /// Has the alarms that are parked wait for the next `end_catch_up`. Returns false if none are.
  bool begin_catch_up() noexcept;
  void end_catch_up() noexcept { caught_up_.take_all(catching_up_); }

  /// As for `wheel::walk`, over both wheels.
  void begin_walk() noexcept {
    coarse_.begin_walk();
    fine_.begin_walk();
  }

  [[nodiscard]] timer_entry* walk() noexcept {
    wheel_node* const node = fine_.walk();
    return static_cast<timer_entry*>(node != nullptr ? node : coarse_.walk());
  }

  /// From now on every entry counts as due.
  void close() noexcept;

  /// After `close`.
  void free_memory() noexcept;

 private:
  [[nodiscard]] wheel& wheel_of(const timer_entry& entry) noexcept {
    return entry.in_fine_wheel ? fine_ : coarse_;
  }

  [[nodiscard]] const tick_scale& scale_of(const wheel& slots) const noexcept {
    return &slots == &fine_ ? clock_.fine() : clock_;
  }

  /// A deadline that is not before the entry's slot needs only to be stored.
  [[nodiscard]] bool may_stay(const timer_entry& entry) noexcept {
    const wheel& slots = wheel_of(entry);
    const tick_t first = slots.slot_start(entry);
    return entry.in_fine_wheel == (entry.slack != 0) && first != no_tick &&
           entry.expiry < clock_.end_of_time() && entry.expiry >= scale_of(slots).start_of(first);
  }

  void unlink(timer_entry& entry) noexcept {
    const entry_state state = entry.state();
    BOOST_ASSERT(state != entry_state::staged);
    if (state == entry_state::filed) wheel_of(entry).erase(entry);
    if (state == entry_state::parked) entry.unlink();
    if (state == entry_state::due) due_.erase(entry);
  }

  [[nodiscard]] tick_t tick_of(const timer_entry& entry) const noexcept;
  void move(timer_entry& entry) noexcept;
  void insert(timer_entry& entry) noexcept;
  std::size_t make_due(timer_entry& entry, time_point seen_until, std::size_t budget) noexcept;

  const wheel_clock& clock_;
  wake_up& ticks_;
  due_list& due_;
  wall_clock& wall_;
  time_point horizon_ = time_point::min();
  time_point more_due_by_ = never;
  bool closed_ = false;
  batch<timer_entry> staged_;
  wheel coarse_;
  wheel fine_;
  list parked_;  // Then in the next two, in turn.
  list catching_up_;
  list caught_up_;
  list held_over_;  // Also parked, and then caught up.
};

}  // namespace tickwheel::detail
