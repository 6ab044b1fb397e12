#pragma once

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
  schedule(const wheel_clock& clock, std::size_t slots, wake_up& wake, wall_clock& wall,
           memory_source& memory);

  /// Puts the entry where its deadline belongs.
  void file(timer_entry& entry) noexcept {
    refresh(entry);
    // A deadline that is far off needs no precise clock.
    is_far(entry, clock_.not_before_now()) ? file_far(entry) : file_any(entry, clock_.now());
  }

  /// As above, for a caller that has read the clock.
  void file(timer_entry& entry, time_point now) noexcept {
    is_far(entry, now) ? file_far(entry) : file_any(entry, now);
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

  /// Takes the entry out of whatever list it is in, and leaves it idle. It may then vanish at once.
  void remove(timer_entry& entry) noexcept {
    unlink(entry);
    if (entry.on_wall_clock) wall_clock::forget(wall_part_of(entry));
    entry.set_state(entry_state::idle);
  }

  void note_sent(timer_entry& entry) noexcept {
    put(entry, entry.kind == entry_kind::alarm ? sent_alarms_ : sent_, entry_state::sent);
  }

  /// A crowd that was sent in one tick has left the cache by the time that it arrives. So each
  /// arrival fetches an entry and a wait that will arrive a little later.
  void prefetch_after(const timer_entry& entry) const noexcept {
    if (entry.state() != entry_state::sent) return;
    prefetcher::prefetch_ahead_of(entry);
    const list_node* later = &entry;
    for (int i = 0; i < 3 && later != &sent_; ++i) later = later->next;
    if (later != &sent_) static_cast<const timer_entry*>(later)->prefetch_wait();
  }

  /// True only if an alarm or a wait that was sent is still in the context's own queue.
  [[nodiscard]] bool more_are_queued() const noexcept {
    const wait_op* const first = sent_.empty() ? nullptr : sent_.front<timer_entry>().waits;
    return !sent_alarms_.empty() || (first != nullptr && first->sent && first->in_context_queue());
  }

  /// The alarm that was sent first, or null.
  [[nodiscard]] timer_entry* first_sent_alarm() const noexcept {
    return sent_alarms_.empty() ? nullptr : &sent_alarms_.front<timer_entry>();
  }

  /// Keeps an alarm that has rung, so that a shutdown still finds it.
  void file_without_deadline(timer_entry& entry) noexcept {
    unlink(entry);
    entry.set_state(entry_state::filed);
    entry.in_fine_wheel = false;
    coarse_.insert(entry, no_tick);
  }

  /// Gives `to` the waits and the place of `from`.
  void transfer(timer_entry& from, timer_entry& to) noexcept;

  /// When a wheel next has work, or `never`. Staged entries count.
  [[nodiscard]] time_point next_event() const noexcept;

  /// As for `wheel`. For virtual time, which leaves the fine wheel empty.
  [[nodiscard]] bool any_in_next_event(bool (*matches)(const timer_entry&)) const noexcept {
    return coarse_.any_in_next_event(
        [=](const wheel_node& node) { return matches(static_cast<const timer_entry&>(node)); });
  }

  /// The first slot after `now` that is occupied and on a lowest level, or `never`.
  [[nodiscard]] time_point first_slot_after(time_point now) const noexcept;

  [[nodiscard]] std::uint64_t moves() const noexcept { return coarse_.moves() + fine_.moves(); }

  /// What was due by this time may be delivered.
  [[nodiscard]] time_point horizon() const noexcept { return horizon_; }

  void begin_tick(time_point horizon) noexcept {
    horizon_ = std::max(horizon_, horizon);
    ready_.take_all(held_over_);
  }

  /// Makes what was due by the horizon `ready`, in order, and then cascades ahead. Visits at most
  /// `steps` entries, and returns false if work is left. Takes those that it only moves from
  /// `budget`.
  bool collect(std::size_t steps, std::size_t& budget) noexcept;

  /// The entry for the tick to send next, or null.
  [[nodiscard]] timer_entry* ready() const noexcept {
    return ready_.empty() ? nullptr : &ready_.front<timer_entry>();
  }

  /// Has the entry go first in the next tick. A deadline that had passed when it was set is not
  /// rounded up, for one, so its slot can come before the horizon has reached it.
  void hold_over(timer_entry& entry) noexcept { put(entry, held_over_, entry_state::parked); }
  [[nodiscard]] bool holds_over() const noexcept { return !held_over_.empty(); }

  void wait_for_marker(timer_entry& entry) noexcept { put(entry, unmarked_, entry_state::parked); }
  [[nodiscard]] bool needs_marker() const noexcept { return !unmarked_.empty(); }
  void note_marker() noexcept { ready_.take_all(unmarked_); }

  /// As for `wheel::walk`, over both wheels.
  void begin_walk() noexcept {
    coarse_.begin_walk();
    fine_.begin_walk();
  }

  [[nodiscard]] timer_entry* walk() noexcept {
    wheel_node* const node = fine_.walk();
    return static_cast<timer_entry*>(node != nullptr ? node : coarse_.walk());
  }

  /// Makes every entry `ready`, and files none from now on.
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

  [[nodiscard]] bool is_far(const timer_entry& entry, time_point now) const noexcept {
    return clock_.is_far(entry.expiry, now) && !entry.periodic && !entry.on_wall_clock;
  }

  void file_far(timer_entry& entry) noexcept {
    entry.overdue = false;
    entry.slack = 0;
    const entry_state state = entry.state();
    if (state == entry_state::idle) return insert_far(entry);
    // Each tick begins with a flush, which puts a staged entry right.
    if (state != entry_state::staged || entry.expiry < wake_up_.tick_by()) move(entry);
  }

  void file_any(timer_entry& entry, time_point now) noexcept;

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
    if (state == entry_state::parked || state == entry_state::sent) entry.unlink();
  }

  void put(timer_entry& entry, list& where, entry_state state) noexcept {
    unlink(entry);
    where.push_back(entry);
    entry.set_state(state);
  }

  [[nodiscard]] inline tick_t tick_of(const timer_entry& entry) const noexcept;
  void move(timer_entry& entry) noexcept;
  void insert(timer_entry& entry) noexcept;
  void insert_far(timer_entry& entry) noexcept;
  void insert_before_next_tick(timer_entry& entry, tick_t deadline) noexcept;

  const wheel_clock& clock_;
  wake_up& wake_up_;
  wall_clock& wall_;
  time_point horizon_ = time_point::min();
  bool closed_ = false;
  batch<timer_entry> staged_;
  wheel coarse_;
  wheel fine_;
  list ready_;
  list held_over_;
  list unmarked_;
  list sent_;
  list sent_alarms_;
};

}  // namespace tickwheel::detail
