// Starting, cancelling and moving waits and alarms.

#include <tickwheel/detail/core/engine.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {
namespace {

void cut_link(wait_op& op) noexcept {
  if (op.cancellable) cancellable_op::link_type::cut(static_cast<cancellable_op&>(op));
}

}  // namespace

bool engine::admit(bool capped) noexcept {
  if (admission_.admit(capped)) return true;
  warnings_.note_refused();
  request_drains(1);
  return false;
}

void engine::refuse(wait_op& op) noexcept {
  flush_staged();
  cut_link(op);
  enqueue(op, outcome::refused);
}

void engine::start_anew(const held_lock& held, timer_entry& entry, wait_op& op) noexcept {
  if (closed_) [[unlikely]] {
    cut_link(op);
    abandon(held, op);
    return;
  }
  if (!admit()) return refuse(op);
  op.owner = &entry;
  if (wait_op* const first = entry.waits) {
    op.next = first;
    op.prev = first->prev;
    op.prev->next = first->prev = &op;
    entry.crowded = true;
    op.latecomer = entry.place == timer_entry::places::due;
  } else {
    entry.waits = op.next = op.prev = &op;
    entry.engaged.store(true, std::memory_order_relaxed);
  }
  if (entry.place != timer_entry::places::due) file(entry);
}

void engine::reschedule(const held_lock& /*held*/, timer_entry& entry, time_point expiry) noexcept {
  entry.expiry = expiry;
  if (entry.waits == nullptr) return;
  if (entry.place != timer_entry::places::nowhere) {
    file(entry);
  } else {
    // Its waits are all in flight, and look at the deadline when they arrive.
    entry.overdue = expiry <= read_clock();
  }
}

void engine::retire(timer_entry& entry) noexcept {
  const held_lock held = lock();
  abort_waits(entry, all_waits);
  flush_staged();
}

void engine::transfer(timer_entry& from, timer_entry& to) noexcept {
  const held_lock held = lock();
  flush_staged();
  to.expiry = from.expiry;
  if (from.waits == nullptr) return;
  to.waits = std::exchange(from.waits, nullptr);
  for (wait_op* op = to.waits; op->owner != &to; op = op->next) op->owner = &to;
  to.settled_before = from.settled_before;
  to.overdue = from.overdue;
  to.crowded = from.crowded;
  to.place = std::exchange(from.place, timer_entry::places::nowhere);
  if (to.place != timer_entry::places::nowhere) wheel_.replace(from, to);
  to.engaged.store(true, std::memory_order_relaxed);
  release_if_unused(from);
}

std::size_t engine::abort_each(timer_entry& entry, std::size_t most) noexcept {
  // The last abort disengages the entry, and it may then vanish.
  std::size_t count = 0;
  for (bool more = true; more && count < most; ++count) {
    more = entry.waits->next != entry.waits;
    abort(*entry.waits);
  }
  return count;
}

void engine::flush_staged() noexcept {
  if (staged_entries_.empty()) return;
  batch<timer_entry> leaving;
  for (timer_entry* const entry : staged_entries_.items()) {
    entry->staged = false;
    if (entry->waits == nullptr ||
        (entry->place == timer_entry::places::wheel && !entry->overdue && !may_stay(*entry))) {
      leaving.push(*entry);
    }
  }
  // All at once, so that the misses overlap. One at a time, each would wait for its page walk.
  for (const wait_op* const op : staged_waits_.items()) platform::prefetch(op);
  for (const timer_entry* const entry : leaving.items()) entry->prefetch_neighbours();
  for (wait_op* const op : staged_waits_.items()) {
    cut_link(*op);
    op->owner = nullptr;
    op->result = outcome::aborted;
    op->next = nullptr;
    *std::exchange(queue_tail_, &op->next) = op;
  }
  for (timer_entry* const entry : leaving.items()) {
    if (entry->waits == nullptr) {
      release_if_unused(*entry);
    } else {
      refile(*entry, false);
    }
  }
  staged_waits_.clear();
  staged_entries_.clear();
}

void engine::abort(wait_op& op) noexcept {
  flush_staged();
  if (op.owner == nullptr) return;
  counters_.cancelled.add();
  if (op.in_flight) {
    op.result = outcome::aborted;
    land(op);
    detach(op);
    settle_soon();
    return;
  }
  // The timer's other waits complete after this one.
  if (op.owner->place == timer_entry::places::due)
    op.owner->settled_before = static_cast<std::uint32_t>(queued_ + 1);
  detach(op);
  enqueue(op, outcome::aborted);
}

void cancellable_op::abort() noexcept { engine_.abort(*this); }

void engine::detach(wait_op& op) noexcept {
  timer_entry& entry = *std::exchange(op.owner, nullptr);
  op.prev->next = op.next;
  op.next->prev = op.prev;
  if (entry.waits == &op) entry.waits = op.next == &op ? nullptr : op.next;
  if (resume_at_ == &op) resume_at_ = nullptr;
  admission_.leave();
  cut_link(op);
  release_if_unused(entry);
}

// Precondition: nothing is staged.
void engine::enqueue(wait_op& op, outcome how) noexcept {
  op.result = how;
  op.next = nullptr;
  *std::exchange(queue_tail_, &op.next) = &op;
  ++queued_;
  request_drains(1);
}

bool engine::enroll(const held_lock& /*held*/, alarm& entry, bool capped) noexcept {
  if (closed_ || !admit(capped)) return false;
  intrusive_ptr_add_ref(&entry);
  entry.engaged.store(true, std::memory_order_relaxed);
  return true;
}

void engine::set(const held_lock& /*held*/, alarm& entry, time_point when,
                 time_point now) noexcept {
  entry.expiry = when;
  if (now > seen_now_) seen_now_ = now;
  file(entry, when <= now);
}

void engine::withdraw(const held_lock& /*held*/, alarm& entry, outcome how) noexcept {
  if (!entry.enrolled()) return;
  unfile(entry);
  entry.engaged.store(false, std::memory_order_relaxed);
  intrusive_ptr_release(&entry);
  admission_.leave();
  if (how == outcome::aborted) counters_.cancelled.add();
  settle_soon();
}

}  // namespace tickwheel::detail
