#pragma once

// The engine's commonest steps, here so that they compile into their callers.
// Part of engine.hpp.

namespace tickwheel::detail {

inline void engine::start(const held_lock& held, timer_entry& entry, wait_op& op) noexcept {
  // A re-arm: the entry still has its slot, and the flush will move it if need be.
  if (!closed_ && entry.staged && entry.waits == nullptr &&
      entry.place == timer_entry::places::wheel && entry.kind == timer_entry::kinds::fixed &&
      entry.expiry > clock_.not_before_now()) [[likely]] {
    if (!admit()) return refuse(op);
    op.owner = &entry;
    entry.waits = op.next = op.prev = &op;
    entry.overdue = false;
  } else {
    start_anew(held, entry, op);
  }
}

inline std::size_t engine::cancel(timer_entry& entry, std::size_t most) noexcept {
  const held_lock held = lock();
  return abort_waits(entry, most);
}

inline std::size_t engine::reset(timer_entry& entry, time_point expiry) noexcept {
  const held_lock held = lock();
  entry.expiry = expiry;
  return abort_waits(entry, all_waits);
}

inline void engine::reschedule(timer_entry& entry, time_point expiry, time_point now) noexcept {
  const held_lock held = lock();
  entry.expiry = expiry;
  if (expiry > now && entry.place == timer_entry::places::wheel) [[likely]] {
    entry.overdue = false;
    if (!may_stay(entry)) refile(entry, false);
  } else {
    reschedule(held, entry, expiry);
  }
}

inline std::size_t engine::abort_waits(timer_entry& entry, std::size_t most) noexcept {
  if (entry.waits == nullptr) return 0;
  if (entry.crowded || entry.place != timer_entry::places::wheel) [[unlikely]] {
    return abort_each(entry, most);
  }
  // The common cancellation touches only the timer. The entry keeps its slot until the flush, by
  // when it has usually been given another wait.
  if (staged_waits_.full()) flush_staged();
  stage(entry);
  staged_waits_.push(*std::exchange(entry.waits, nullptr));
  ++queued_;
  admission_.leave();
  counters_.cancelled.add();
  if (drains_ == 0) request_drains(1);
  return 1;
}

inline void engine::count_fired(const held_lock& /*held*/, const timer_entry& entry,
                                time_point due) noexcept {
  if (entry.overdue || due >= seen_now_) return counters_.count_punctual();
  const duration late = between(due, seen_now_);
  counters_.count_late(late);
  if (warnings_.note_lateness(late)) request_drains(1);
}

inline void engine::stage(timer_entry& entry) noexcept {
  if (entry.staged) return;
  if (staged_entries_.full()) flush_staged();
  staged_entries_.push(entry);
  entry.staged = true;
}

// A deadline that is not before the entry's slot needs only to be stored.
inline bool engine::may_stay(const timer_entry& entry) const noexcept {
  return entry.slot != wheel_node::no_slot && entry.expiry < clock_.end_of_time() &&
         entry.expiry >= clock_.start_of(wheel_.slot_start(entry));
}

inline void engine::refresh(timer_entry& entry) noexcept {
  if (entry.kind < timer_entry::kinds::elastic) return;
  const time_point deadline = static_cast<elastic_entry&>(entry).deadline();
  if (deadline > entry.expiry) entry.overdue = false;
  entry.expiry = deadline;
}

// Precondition: `dequeued_ != queued_`.
inline wait_op& engine::next_settled() noexcept {
  if (queue_head_ == nullptr) flush_staged();
  return *queue_head_;
}

inline wait_op& engine::dequeue() noexcept {
  wait_op& op = next_settled();
  queue_head_ = op.next;
  if (queue_head_ == nullptr) queue_tail_ = &queue_head_;
  wait_op::prefetch(queue_head_);
  ++dequeued_;
  return op;
}

inline void engine::unfile(timer_entry& entry) noexcept {
  if (entry.place == timer_entry::places::wheel) {
    wheel_.erase(entry);
  } else if (entry.place == timer_entry::places::due) {
    entry.unlink();
    --due_count_;
  }
  entry.place = timer_entry::places::nowhere;
}

inline void engine::release_if_unused(timer_entry& entry) noexcept {
  if (entry.waits != nullptr) return;
  unfile(entry);
  entry.crowded = false;
  if (!entry.staged) entry.engaged.store(false, std::memory_order_release);
}

}  // namespace tickwheel::detail
