#pragma once

#include <tickwheel/detail/core/rounds.hpp>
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

/// Where each pending entry is kept: the wheel, the due list, or aside. It makes every change of an
/// entry's state, and asks for the tick or the round that the change needs.
class schedule : pinned {
 public:
  schedule(const wheel_clock& clock, std::size_t slots, wake_up& ticks, rounds& drains);

  /// The latest reading of the clock.
  [[nodiscard]] time_point now() const noexcept { return now_; }
  time_point read_clock() noexcept { return now_ = clock_.now(); }
  void note_time(time_point reading) noexcept { now_ = std::max(now_, reading); }

  // Pending entries.

  /// Puts the entry where its deadline belongs.
  void file(timer_entry& entry) noexcept {
    refresh(entry);
    file(entry, entry.expiry <= clock_.not_before_now() && entry.expiry <= read_clock());
  }

  /// As above, for a caller that knows whether the deadline has passed by `now()`.
  void file(timer_entry& entry, bool overdue) noexcept {
    entry.overdue = overdue;
    const entry_state state = entry.state();
    if (overdue ||
        (state != entry_state::staged && !(state == entry_state::filed && may_stay(entry)))) {
      move(entry);
    }
  }

  /// Leaves a filed entry in its slot until the next `flush`, whatever becomes of it meanwhile.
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
    entry.set_state(next);
  }

  /// Keeps a ringing alarm, with no deadline.
  void file_without_deadline(timer_entry& entry) noexcept;

  void park(timer_entry& entry) noexcept;
  void release_parked() noexcept;

  /// Gives `to` the waits and the place of `from`.
  void transfer(timer_entry& from, timer_entry& to) noexcept;

  // The wheel.

  /// Moves what is due by `target` to the due list, visiting at most `budget` entries. Returns
  /// false if work is left.
  bool collect(tick_t target, std::size_t budget) noexcept;

  [[nodiscard]] const wheel& slots() const noexcept { return wheel_; }

  // The due list.

  [[nodiscard]] timer_entry* first_due() const noexcept {
    return due_.empty() ? nullptr : &due_.front<timer_entry>();
  }

  /// About how many deliveries the due list holds.
  [[nodiscard]] std::size_t due_waits() const noexcept {
    return due_count_ == 0 ? 0 : due_count_ + further_waits_;
  }

  /// The oldest wait of a due entry that has not been sent, or null. If it is a latecomer, returns
  /// null too, having moved the entry to the back of the list.
  wait_op* next_wait(timer_entry& entry) noexcept;

  /// To be called before that wait is delivered. With its last one, the entry is `unlisted`.
  void take_wait(timer_entry& entry, wait_op& op) noexcept;

  /// To be called when a wait that was sent has come back.
  void start_from_first_wait() noexcept { resume_at_ = nullptr; }

  /// To be called before a wait leaves its entry.
  void forget(const wait_op& op) noexcept {
    if (resume_at_ == &op) resume_at_ = nullptr;
  }

  /// From now on every entry counts as due.
  void close() noexcept;

 private:
  /// A deadline that is not before the entry's slot needs only to be stored.
  [[nodiscard]] bool may_stay(const timer_entry& entry) const noexcept {
    const tick_t first = wheel_.slot_start(entry);
    return first != no_tick && entry.expiry < clock_.end_of_time() &&
           entry.expiry >= clock_.start_of(first);
  }

  void unlink(timer_entry& entry) noexcept {
    const entry_state state = entry.state();
    BOOST_ASSERT(state != entry_state::staged);
    if (state == entry_state::filed) wheel_.erase(entry);
    if (state == entry_state::due || state == entry_state::parked) entry.unlink();
    if (state == entry_state::due) --due_count_;
  }

  [[nodiscard]] tick_t tick_of(const timer_entry& entry) const noexcept;
  void move(timer_entry& entry) noexcept;
  void insert(timer_entry& entry) noexcept;
  void make_due(timer_entry& entry) noexcept;
  void make_all_due(list& entries) noexcept;
  void leave_to_next_round(timer_entry& entry) const noexcept;

  const wheel_clock& clock_;
  wake_up& ticks_;
  rounds& rounds_;
  time_point now_;
  bool closed_ = false;
  list due_;
  std::size_t due_count_ = 0;
  std::size_t further_waits_ = 0;  // Beyond one for each entry, since the due list was empty.
  wait_op* resume_at_ = nullptr;   // No earlier wait of its entry is still to be sent.
  list parked_;
  batch<timer_entry> staged_;
  wheel wheel_;
};

}  // namespace tickwheel::detail
