// How a wait ends: refused, cancelled, or fired.
//
// A wait is sent to its executor once, by the tick or by the call that cancels it, and learns its
// result when it arrives. Until then it stays on its timer. So cancellation is final, and an
// aborted handler is ahead of whatever is posted after the cancellation.

#include <tickwheel/detail/core/engine.hpp>

namespace tickwheel::detail {

void engine::refuse(held_lock& held, timer_entry& entry, wait_op& op) noexcept {
  if (closed_) {
    op.leave_slot();
    op.result = outcome::abandoned;
    held.unlock();
    return op.complete();
  }
  const item_entry* const items = items_of(entry);
  if (items != nullptr && items->closed) return send_ended(op, *items->closed);
  if (warnings_.note_refused()) request_warning();
  send_ended(op, outcome::refused);
}

// Waits that have been sent look at the deadline when they arrive. One that waits on another
// context is made to arrive again.
void engine::reschedule_each(timer_entry& entry) noexcept {
  entry.overdue = clock_.has_passed(entry.expiry);
  for (wait_op* op = entry.waits; op != nullptr && admission_.any_away(); op = entry.after(*op)) {
    if (!op->away || op->sent) continue;
    mark_sent(*op, true);
    op->send();
  }
  refile(entry);
}

void engine::close(item_entry& entry, outcome how) noexcept {
  const held_lock held = lock();
  entry.closed = how;
  end_each(entry, all_waits, how);
}

void engine::retire(timer_entry& entry) noexcept {
  const held_lock held = lock();
  entry.prefetch_wait();
  entry.prefetch_neighbours();
  if (entry.state() == entry_state::filed && has_one_unsent_wait(entry)) {
    wait_op& op = *std::exchange(entry.waits, nullptr);
    const bool plain = entry.has_plain_wait;
    schedule_.remove(entry);
    return send_aborted(op, plain);
  }
  end_slices(entry);
  entry.waits == nullptr ? unfile(entry) : void(end_each(entry, all_waits, outcome::aborted));
}

void engine::transfer(timer_entry& from, timer_entry& to) noexcept {
  const held_lock held = lock();
  to.expiry = from.expiry;
  end_slices(from);
  if (item_entry* const items = items_of(from)) {
    items_of(to)->on_their_way = std::exchange(items->on_their_way, 0);
    items->sent_up_to = nullptr;
  }
  schedule_.transfer(from, to);
}

std::size_t engine::end_each(timer_entry& entry, std::size_t most, outcome how) noexcept {
  // The last one leaves the entry idle, and it may then vanish.
  std::size_t count = 0;
  for (bool more = entry.waits != nullptr; more && count < most; ++count) {
    more = entry.after(*entry.waits) != nullptr;
    end(*entry.waits, how);
  }
  return count;
}

void wait_op::abort(const held_lock& /*held*/) noexcept { core->end(*this, outcome::aborted); }

void engine::end(wait_op& op, outcome how) noexcept {
  const bool sent = op.sent;
  counters_.cancelled.add();
  if (item_entry* const items = items_of(*op.owner)) items->follows_ended = true;
  detach(op);
  if (!sent) return send_ended(op, how);
  op.result.store(how, std::memory_order_release);
  release_needless_work();
}

// Takes the wait off its timer. If it was the last, the timer is then idle, and may vanish.
void engine::detach(wait_op& op) noexcept {
  timer_entry& entry = *op.owner;
  wait_op*& latest = sent_up_to(entry);
  if (latest == &op) latest = entry.waits == &op ? nullptr : op.prev;
  mark_sent(op, false);
  mark_away(op, false);
  entry.remove_wait(op);
  op.leave_slot();
  admission_.leave();
  if (entry.waits == nullptr) return unfile(entry);
  // The item that this wait was on its way to may now be for the next in line.
  if (entry.kind == entry_kind::items) refile(entry);
}

// For an entry that has no wait left to send.
void engine::unfile(timer_entry& entry) noexcept {
  const item_entry* const items = items_of(entry);
  const bool in_use = entry.waits != nullptr || (items != nullptr && !items->slices.empty());
  if (entry.state() == entry_state::staged) {
    schedule_.flush();
    if (!in_use) return;
  }
  in_use ? schedule_.note_sent(entry) : schedule_.remove(entry);
}

void engine::refile(timer_entry& entry) noexcept {
  next_unsent(entry) == nullptr ? unfile(entry) : schedule_.file(entry);
}

wait_op*& engine::sent_up_to(timer_entry& entry) noexcept {
  item_entry* const items = items_of(entry);
  return items != nullptr ? items->sent_up_to : sent_up_to_;
}

// The oldest wait that has not been sent, or null. It remembers how far it has looked.
wait_op* engine::next_unsent(timer_entry& entry) noexcept {
  wait_op* op = entry.waits;
  if (op == nullptr || !op->sent) return op;
  if (!entry.has_several_waits) return nullptr;
  wait_op*& latest = sent_up_to(entry);
  if (latest != nullptr && latest->owner == &entry) op = latest;
  for (; op != nullptr && op->sent; op = entry.after(*op)) latest = op;
  return op;
}

void engine::mark_sent(wait_op& op, bool sent) noexcept {
  if (op.sent == sent) return;
  op.sent = sent;
  item_entry* const items = items_of(*op.owner);
  if (items == nullptr) return;
  if (sent) {
    ++items->on_their_way;
    ++items->sends;
    items->follows_ended = false;
  } else {
    --items->on_their_way;
    items->left_to_slice = false;
  }
}

void engine::mark_away(wait_op& op, bool away) noexcept {
  if (op.away != away) admission_.note_away(op.away = away);
}

// As with Asio's timer, the context may now run out of work. But a touch, a step of the wall clock
// or a missing item can send a wait back, and the context has to stay up for that.
engine::reference engine::depart(wait_op& op) noexcept {
  const held_lock held = lock();
  if (!op.ended()) {
    mark_sent(op, true);
    mark_away(op, op.owner->kind == entry_kind::fixed);
    release_needless_work();
  }
  return share(held);
}

void engine::arrive_pending(wait_op& op, bool ignores_stop) {
  held_lock held = lock();
  if (op.ended()) {
    held.unlock();
    return op.complete();
  }
  if (ignores_stop && !closed_ && loop_.running_here() && loop_.stopped()) {
    // It goes first when the context runs again.
    wait_again(held, op);
    if (op.owner->state() == entry_state::filed) schedule_.hold_over(*op.owner);
    return;
  }
  timer_entry& entry = *op.owner;
  schedule_.prefetch_after(entry);
  const bool behind = behind_;
  pace_.note_delivery(now(held));
  if (closed_ && (entry.kind != entry_kind::fixed || entry.expiry > now_)) {
    held.unlock();
    return lost(op, false);
  }

  if (item_entry* const items = items_of(entry)) {
    deliver_items(held, *items, op);
  } else {
    refresh(entry);
    // The horizon says nothing about another context's I/O, and may not move again.
    const bool elsewhere = op.away && (closed_ || !loop_.running_here());
    const bool due = entry.expiry <= (elsewhere ? now_ : passed_for(held, entry));
    if (!due || (entry.would_overtake(op) && !closed_)) return wait_again(held, op);
    fire(held, op, entry.expiry);
  }
  if (behind) note_handler_end(held);
}

// Nobody may be running the timer's context any more, so a wait that has left it stays away.
void engine::wait_again(const held_lock& held, wait_op& op) noexcept {
  timer_entry& entry = *op.owner;
  mark_sent(op, false);
  sent_up_to(entry) = nullptr;
  if (op.away && !clock_.is_virtual() && !loop_.running_here() &&
      op.wait_there(entry.expiry, held)) {
    return;
  }
  mark_away(op, false);
  admission_.hold_work();
  schedule_.file(entry);
}

void engine::fire(held_lock& held, wait_op& op, time_point due) {
  count_fired(held, *op.owner, due);
  detach(op);
  release_needless_work();
  held.unlock();
  op.complete();
}

void engine::lost(wait_op& op, bool retry) noexcept {
  held_lock held = lock();
  if (retry && !closed_) return op.ended() ? send_ended(op, op.result) : wait_again(held, op);
  if (!op.ended()) {
    mark_sent(op, true);
    end(op, outcome::abandoned);
  }
  op.result = outcome::abandoned;
  held.unlock();
  op.complete();
}

}  // namespace tickwheel::detail
