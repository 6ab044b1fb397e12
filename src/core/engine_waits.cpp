// How a wait ends: refused, cancelled, or fired.
//
// A cancelled wait is queued on its executor by the call that cancels it, so it runs before
// anything that is posted there afterwards. A wait that is due stays attached to its timer until
// its handler starts, even while it is queued on a strand; that is what makes cancellation final.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

namespace tickwheel::detail {

void engine::refuse(held_lock& held, wait_op& op) noexcept {
  if (closed_) {
    cut_link(op);
    complete(held, op, outcome::abandoned);
    return;
  }
  warnings_.note_refused();
  request_abort_drain();
  queue(op, outcome::refused);
}

void engine::retire(timer_entry& entry) noexcept {
  const held_lock held = lock();
  if (entry.state() == entry_state::staged) schedule_.flush();
  if (entry.waits != nullptr) abort_each(entry, all_waits);
}

void engine::transfer(timer_entry& from, timer_entry& to) noexcept {
  const held_lock held = lock();
  to.expiry = from.expiry;
  to.skips_round = from.skips_round;
  schedule_.transfer(from, to);
}

std::size_t engine::abort_each(timer_entry& entry, std::size_t most) noexcept {
  // The last abort leaves the entry idle, and it may then vanish.
  std::size_t count = 0;
  for (bool more = true; more && count < most; ++count) {
    more = entry.waits->next != entry.waits;
    abort_one(*entry.waits);
  }
  return count;
}

void unbatched_wait::abort() noexcept { core.abort_one(*this); }

void engine::abort_one(wait_op& op) noexcept {
  BOOST_ASSERT(op.owner != nullptr);
  counters_.cancelled.add();
  // The timer's later waits complete after this one. But a timer that is due holds back those
  // behind it, so it may do that only once.
  if (op.owner->state() != entry_state::due || !op.owner->held_back) {
    op.owner->skips_round = rounds_.stamp();
  }
  if (op.state == wait_state::sent) {
    op.result = outcome::aborted;
    note_arrival(op);
    give_up(op);
  } else {
    detach(op);
    queue(op, outcome::aborted);
  }
  settle_soon();
}

void engine::detach(wait_op& op) noexcept {
  timer_entry& entry = *op.owner;
  if (entry.state() == entry_state::staged) schedule_.flush();
  schedule_.forget(op);
  entry.remove_wait(op);
  cut_link(op);
  admission_.leave();
  if (entry.waits == nullptr) schedule_.remove(entry, entry_state::idle);
}

void engine::drain_aborted() {
  held_lock held = lock();
  abort_drain_queued_ = false;
  schedule_.flush();
  const scope_exit however_it_ends([&] { settle(held); });
  // What is cancelled meanwhile waits for the next pass, so that such a loop cannot starve I/O.
  for (const std::uint64_t end = aborted_.pushed(); aborted_.popped() < end;) {
    wait_op& op = aborted_.pop();
    // For a free thread, and in case this handler throws or stops the context.
    if (!aborted_.empty()) request_abort_drain();
    if (!complete(held, op, op.result, true)) break;
  }
}

bool engine::complete(held_lock& held, wait_op& op, outcome how, bool batched) {
  const block_pool::block block{&op, op.pooled_slab};
  const scope_exit take_back([&, block, lines = op.pooled_lines] {
    held.lock();
    if (lines != 0) pool_.give_back(block, lines);
  });
  held.unlock();
  op.complete(how);
  return batched && loop_.can_batch();
}

void engine::dispatch_settled(unbatched_wait& op) {
  held_lock held = lock();
  ++references_;
  held.unlock();
  op.dispatch();
}

bool engine::deliver(held_lock& held, wait_op& op, bool batched) {
  if (op.way != route::executor) {
    if (op.owner->kind == entry_kind::gate) static_cast<gate_entry*>(op.owner)->end_promise();
    return !try_fire(held, op) || complete(held, op, outcome::fired, batched);
  }
  op.state = wait_state::sent;
  // A touch or a gate can send a wait back here, and this context has to stay up for that.
  if (op.owner->kind == entry_kind::fixed) admission_.note_queued();
  ++references_;
  held.unlock();
  static_cast<unbatched_wait&>(op).dispatch();
  held.lock();
  return false;
}

// Settles the wait as fired, unless its deadline has moved or its gate is shut; then it waits on.
bool engine::try_fire(const held_lock& held, wait_op& op) noexcept {
  timer_entry& entry = *op.owner;
  const time_point now = schedule_.now();
  std::optional<time_point> due;
  if (entry.kind == entry_kind::gate) {
    due = static_cast<gate_entry&>(entry).admit(now);
  } else if (entry.expiry <= now) {
    due = entry.expiry;
  }
  if (!due) [[unlikely]] {
    wait_again(entry);
    return false;
  }
  count_fired(held, entry, *due);
  detach(op);
  return true;
}

void engine::wait_again(timer_entry& entry) noexcept {
  admission_.hold_work();
  schedule_.start_from_first_wait();
  schedule_.file(entry);
}

void engine::count_fired(const held_lock& /*held*/, const timer_entry& entry,
                         time_point due) noexcept {
  if (entry.overdue || due >= schedule_.now()) return counters_.count_punctual();
  const duration late = between(due, schedule_.now());
  counters_.count_late(late);
  if (warnings_.note_lateness(late)) request_abort_drain();
}

void engine::note_arrival(wait_op& op) noexcept {
  BOOST_ASSERT(op.state == wait_state::sent);
  op.state = wait_state::waiting;
  if (op.owner->kind == entry_kind::fixed) admission_.note_arrived();
  if (op.owner->kind == entry_kind::gate) static_cast<gate_entry*>(op.owner)->end_promise();
}

// For a wait that was sent, and will not fire. What a gate promised it goes to the next in line.
void engine::give_up(wait_op& op) noexcept {
  timer_entry& entry = *op.owner;
  const bool pass_on = entry.kind == entry_kind::gate && entry.waits->next != entry.waits;
  detach(op);
  if (pass_on && !closed_) wait_again(entry);
}

void engine::arrive(unbatched_wait& op) {
  held_lock held = lock();
  const scope_exit let_go([&] { release(held); });
  if (op.owner != nullptr) {
    note_arrival(op);
    refresh(*op.owner);
    const time_point now = schedule_.read_clock();
    if (closed_) {
      // Only a plain wait that is due can still be delivered.
      if (op.owner->kind != entry_kind::fixed || op.owner->expiry > now) {
        op.result = outcome::abandoned;
      }
      detach(op);
    } else if (op.owner->would_overtake(op)) {
      return wait_again(*op.owner);
    } else if (!try_fire(held, op)) {
      return;
    }
    settle_soon();
  }
  complete(held, op, op.result);
}

void engine::lost(unbatched_wait& op, bool retry) noexcept {
  held_lock held = lock();
  const scope_exit let_go([&] { release(held); });
  if (op.owner != nullptr) note_arrival(op);
  if (retry && !closed_) {
    if (op.owner == nullptr) return queue(op, op.result);
    return wait_again(*op.owner);
  }
  if (op.owner != nullptr) {
    counters_.cancelled.add();
    give_up(op);
    settle_soon();
  }
  complete(held, op, outcome::abandoned);
}

}  // namespace tickwheel::detail
