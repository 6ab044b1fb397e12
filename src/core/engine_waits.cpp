// How a wait ends: refused, cancelled, or fired.
//
// A cancelled wait is queued by the call that cancels it, so it runs before anything that is posted
// afterwards. A wait that is due stays attached to its timer until its handler starts, even while
// it is queued on a strand; that is what makes cancellation final.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

namespace tickwheel::detail {
namespace {

void forget_handler(timer_entry& entry) noexcept {
  gate_entry* const gate = as_gate(entry);
  if (gate != nullptr && gate->in_handler != nullptr) {
    *std::exchange(gate->in_handler, nullptr) = nullptr;
  }
}

}  // namespace

void engine::refuse(held_lock& held, wait_op& op) noexcept {
  if (closed_) {
    wait_links::link_type::cut(op.links);
    op.result = outcome::abandoned;
    return complete(held, op);
  }
  warnings_.note_refused();
  ticks_.request_tidy_up();
  post(op, outcome::refused);
}

void engine::retire(timer_entry& entry) noexcept {
  const held_lock held = lock();
  if (entry.state() == entry_state::staged) schedule_.flush();
  forget_handler(entry);
  if (entry.waits == nullptr) return unlist(entry);
  abort_each(entry, all_waits);
}

void engine::transfer(timer_entry& from, timer_entry& to) noexcept {
  const held_lock held = lock();
  to.expiry = from.expiry;
  forget_handler(from);
  schedule_.transfer(from, to);
}

std::size_t engine::abort_each(timer_entry& entry, std::size_t most) noexcept {
  // The last abort leaves the entry idle, and it may then vanish.
  std::size_t count = 0;
  for (bool more = true; more && count < most; ++count) {
    more = entry.after(*entry.waits) != nullptr;
    abort_one(*entry.waits);
  }
  return count;
}

void wait_links::abort() const noexcept { core->abort_one(*next->links.prev); }

void engine::abort_one(wait_op& op) noexcept {
  counters_.cancelled.add();
  if (op.sent) {
    note_arrival(op);
    give_up(op, outcome::aborted);
    return settle();
  }
  timer_entry& entry = *op.links.owner;
  const bool others_left = entry.after(*entry.waits) != nullptr;
  // Turns that are queued already would deliver the timer's younger waits ahead of this one.
  const bool takes_turn = others_left && entry.state() == entry_state::due &&
                          op.way != route::strand && due_.has_turn_for_ended() && !closed_;
  detach(op);
  if (!others_left) unlist(entry);
  if (!takes_turn) return post(op, outcome::aborted);
  op.result = outcome::aborted;
  due_.push_ended(op);
  const time_point now = clock_.now();
  ticks_.need(now, now);
}

// The caller goes on to `unlist` an entry that has no wait left.
void engine::detach(wait_op& op) noexcept {
  if (op.links.owner->state() == entry_state::staged) schedule_.flush();
  if (resume_at_ == &op) resume_at_ = nullptr;
  op.links.owner->remove_wait(op);
  wait_links::link_type::cut(op.links);
  admission_.leave();
}

void engine::unlist(timer_entry& entry) noexcept {
  const gate_entry* const gate = as_gate(entry);
  const bool in_use = entry.waits != nullptr || (gate != nullptr && gate->in_handler != nullptr);
  schedule_.remove(entry, in_use ? entry_state::unlisted : entry_state::idle);
}

void engine::complete(held_lock& held, wait_op& op) {
  if (held) held.unlock();
  if (op.pooled_lines == 0) return op.complete();
  const block_pool::block block{&op, op.pooled_slab};
  const scope_exit take_back([this, block, lines = std::size_t{op.pooled_lines}] {
    pool(lock()).give_back(block, lines);
  });
  op.complete();
}

void engine::deliver_ended(wait_op& op) {
  held_lock held(mutex_, std::defer_lock);
  if (op.way == route::context || op.result == outcome::abandoned) return complete(held, op);
  held.lock();
  ++references_;
  held.unlock();
  op.dispatch(*this);
}

void engine::send(held_lock& held, wait_op& op) {
  timer_entry& entry = *op.links.owner;
  if (op.way == route::context) {
    if (gate_entry* const gate = as_gate(entry)) gate->end_promise();
    return fire(held, op);
  }
  op.sent = true;
  // A touch or a gate can send a wait back here, and this context has to stay up for that.
  if (entry.kind == entry_kind::fixed) admission_.note_queued();
  settle();
  ++references_;
  held.unlock();
  op.dispatch(*this);
}

// Completes a wait that is on its executor, unless its deadline has moved; then it waits on.
void engine::fire(held_lock& held, wait_op& op) {
  timer_entry& entry = *op.links.owner;
  now(held);
  if (gate_entry* const gate = as_gate(entry)) return fire_gate(held, *gate, op);
  if (entry.expiry > schedule_.horizon()) return wait_again(entry);
  count_fired(held, entry, entry.expiry);
  detach(op);
  if (entry.waits == nullptr) unlist(entry);
  settle();
  complete(held, op);
}

void engine::fire_gate(held_lock& held, gate_entry& gate, wait_op& op) {
  const std::optional<time_point> due = gate.admit(now_);
  if (!due) return wait_again(gate);
  count_fired(held, gate, *due);
  detach(op);
  // Only one handler at a time watches a gate. So those that it delivers below do not, in turn.
  gate_entry* watched = gate.in_handler == nullptr ? &gate : nullptr;
  if (watched != nullptr) gate.in_handler = &watched;
  if (gate.waits == nullptr && gate.state() != entry_state::due) unlist(gate);
  if (gate.in_wheel()) schedule_.file(gate);
  settle();
  if (watched == nullptr) return complete(held, op);

  const scope_exit stop_watching([&] {
    if (!held) held.lock();
    if (watched == nullptr) return;
    watched->in_handler = nullptr;
    if (watched->waits == nullptr && watched->state() != entry_state::due) unlist(*watched);
  });
  complete(held, op);
  held.lock();
  make_up_missed_turns(held, watched);
}

// Any handler may destroy the gate, which sets `watched` to null.
void engine::make_up_missed_turns(held_lock& held, gate_entry* const& watched) {
  while (watched != nullptr && watched->missed_turns != 0) {
    if (watched->expiry > schedule_.horizon()) watched->missed_turns = 0;
    if (watched->missed_turns == 0 || next_unsent(*watched) == nullptr) break;
    // The handler may have run on another context, where this one's turns cannot be taken.
    if (stopped(held) || !loop_.running_here()) break;
    --watched->missed_turns;
    wait_op* const next = take_wait(*watched, watched->state() != entry_state::due);
    if (next == nullptr) break;
    send(held, *next);
    if (!held) held.lock();
  }
}

void engine::wait_again(timer_entry& entry) noexcept {
  admission_.hold_work();
  resume_at_ = nullptr;
  schedule_.file(entry);
}

void engine::count_fired(const held_lock& /*held*/, const timer_entry& entry,
                         time_point due) noexcept {
  if (entry.overdue || due >= now_) return counters_.count_punctual();
  const duration late = between(due, now_);
  counters_.count_late(late);
  if (warnings_.note_lateness(late) && !closed_) ticks_.request_tidy_up();
}

void engine::note_arrival(wait_op& op) noexcept {
  BOOST_ASSERT(op.sent);
  op.sent = false;
  timer_entry& entry = *op.links.owner;
  if (entry.kind == entry_kind::fixed) admission_.note_arrived();
  if (gate_entry* const gate = as_gate(entry)) gate->end_promise();
}

// For a wait that was sent, and will not fire. What a gate promised it goes to the next in line.
void engine::give_up(wait_op& op, outcome how) noexcept {
  timer_entry& entry = *op.links.owner;
  detach(op);
  op.result = how;
  if (entry.waits == nullptr) return unlist(entry);
  if (entry.kind == entry_kind::gate && !closed_) wait_again(entry);
}

void engine::arrive(wait_op& op) {
  reference keep(this);
  held_lock held = lock();
  // Only a gate comes back to the engine after its handler. Until then, the service keeps it.
  if (!closed_ && (op.ended() || op.links.owner->kind != entry_kind::gate)) {
    keep.release()->release(held);
  }
  if (op.ended()) return complete(held, op);
  timer_entry& entry = *op.links.owner;
  note_arrival(op);
  refresh(entry);
  if (closed_) {
    // Only a plain wait that is due can still be delivered.
    const bool due = entry.kind == entry_kind::fixed && entry.expiry <= now(held);
    give_up(op, due ? outcome::fired : outcome::abandoned);
    return complete(held, op);
  }
  if (entry.would_overtake(op)) return wait_again(entry);
  fire(held, op);
}

void engine::lost(wait_op& op, bool retry) noexcept {
  const reference keep(this);
  held_lock held = lock();
  const bool attached = !op.ended();
  if (attached) note_arrival(op);
  if (retry && !closed_) {
    if (attached) return wait_again(*op.links.owner);
    op.links = {};
    return post(op, op.result);
  }
  if (attached) {
    counters_.cancelled.add();
    give_up(op, outcome::abandoned);
    settle();
  }
  op.result = outcome::abandoned;
  complete(held, op);
}

}  // namespace tickwheel::detail
