// Starting, cancelling and moving waits and alarms.

#include <tickwheel/detail/engine.hpp>

#include <utility>

namespace tickwheel::detail {
namespace {

void cut_link(wait_op& op) noexcept {
  if (op.cancellable) cancellable_op::link_type::cut(static_cast<cancellable_op&>(op));
}

}  // namespace

bool engine::admit(bool capped) noexcept {
  const std::uint64_t pending = counters_.pending.get();
  if (pending >= cap_ && capped) [[unlikely]] {
    counters_.refused.add();
    warnings_due_ = true;
    request_drains(1);
    return false;
  }
  counters_.pending.set(pending + 1);
  counters_.peak.raise_to(pending + 1);
  keep_running();
  return true;
}

void engine::start(held_lock& held, timer_entry& entry, wait_op& op) noexcept {
  if (closed_) [[unlikely]] {
    cut_link(op);
    deliver(held, op);
    return;
  }
  if (!admit()) [[unlikely]] {
    flush_staged();
    cut_link(op);
    enqueue(op, outcome::refused);
    return;
  }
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

std::size_t engine::cancel(timer_entry& entry, std::size_t most) noexcept {
  const held_lock held = lock();
  return abort_waits(entry, most);
}

std::size_t engine::reset(timer_entry& entry, time_point expiry) noexcept {
  const held_lock held = lock();
  entry.expiry = expiry;
  return abort_waits(entry, all_waits);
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
  to.key = from.key;
  to.overdue = from.overdue;
  to.crowded = from.crowded;
  to.place = std::exchange(from.place, timer_entry::places::nowhere);
  if (to.place != timer_entry::places::nowhere) to.replace(from);
  to.engaged.store(true, std::memory_order_relaxed);
  release_if_unused(from);
}

std::size_t engine::abort_waits(timer_entry& entry, std::size_t most) noexcept {
  if (entry.waits == nullptr) return 0;
  if (!entry.crowded && entry.place == timer_entry::places::wheel) [[likely]] {
    stage_cancel(entry);
    return 1;
  }
  // The last abort disengages the entry, and it may then vanish.
  std::size_t count = 0;
  for (bool more = true; more && count < most; ++count) {
    more = entry.waits->next != entry.waits;
    abort(*entry.waits);
  }
  return count;
}

// The common cancellation touches only the timer. The entry keeps its slot until the flush, by when
// it has usually been given another wait.
void engine::stage_cancel(timer_entry& entry) noexcept {
  wait_op* const op = entry.waits;
  if (staged_count_ == staged_.size()) flush_staged();
  staged_[staged_count_++] = {op, entry.staged ? nullptr : &entry};
  entry.staged = true;
  entry.waits = nullptr;
  ++queued_;
  counters_.pending.set(counters_.pending.get() - 1);
  counters_.cancelled.add();
  if (drains_ == 0) request_drains(1);
}

// Whether the flush has to unlink this staged entry.
bool engine::must_move(const timer_entry& entry) const noexcept {
  return entry.place == timer_entry::places::wheel &&
         (entry.waits == nullptr || (!entry.overdue && !may_stay(entry)));
}

void engine::flush_staged() noexcept {
  // All at once, so that the misses overlap. One at a time, each would wait for its page walk.
  for (std::size_t i = 0; i < staged_count_; ++i) {
    const auto [op, entry] = staged_[i];
    platform::prefetch(op);
    if (entry != nullptr && must_move(*entry)) entry->prefetch_neighbours();
  }
  for (std::size_t i = 0; i < staged_count_; ++i) {
    const auto [op, entry] = staged_[i];
    cut_link(*op);
    op->owner = nullptr;
    op->result = outcome::aborted;
    op->next = nullptr;
    *std::exchange(queue_tail_, &op->next) = op;
    if (entry == nullptr) continue;
    entry->staged = false;
    if (entry->waits == nullptr) {
      release_if_unused(*entry);
    } else if (must_move(*entry)) {
      refile(*entry, false);
    }
  }
  staged_count_ = 0;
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
  if (op.owner->place == timer_entry::places::due) op.owner->key = queued_ + 1;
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
  counters_.pending.set(counters_.pending.get() - 1);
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

void engine::release_if_unused(timer_entry& entry) noexcept {
  if (entry.waits != nullptr) return;
  unfile(entry);
  entry.crowded = false;
  if (!entry.staged) entry.engaged.store(false, std::memory_order_release);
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
  counters_.pending.set(counters_.pending.get() - 1);
  if (how == outcome::aborted) counters_.cancelled.add();
  settle_soon();
}

}  // namespace tickwheel::detail
