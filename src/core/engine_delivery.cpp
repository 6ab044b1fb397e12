// Delivering completions.
//
// A drain is an ordinary handler on the context that delivers a batch. Before each upcall it makes
// sure that another drain is queued if anything is left, so a slow or throwing handler holds back
// nothing. A wait stays attached to its timer until the moment that its handler starts, even while
// it is queued on a strand; that is what makes cancellation final.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {
namespace {

/// Completions that one drain may deliver before I/O gets a turn.
constexpr std::size_t drain_budget = 256;

/// Deliveries that share one reading of the clock, for their lateness.
constexpr std::size_t deliveries_per_reading = 32;

wait_op* after(const timer_entry& entry, const wait_op& op) noexcept {
  return op.next == entry.waits ? nullptr : op.next;
}

/// The first of the entry's waits, from `op` on, that has not been handed off.
wait_op* still_here(const timer_entry& entry, wait_op* op) noexcept {
  while (op != nullptr && op->in_flight) op = after(entry, *op);
  return op;
}

}  // namespace

/// Does the housekeeping at the end of a drain, however it ends.
class engine::turn : pinned {
 public:
  turn(engine& owner, held_lock& held) noexcept : engine_(owner), held_(held) {}

  ~turn() {
    if (!held_) held_.lock();
    engine_.settle();
    if (engine_.warnings_.has_news()) engine_.report(held_);
  }

 private:
  engine& engine_;
  held_lock& held_;
};

/// Releases the lock for an upcall. Retakes it afterwards, and with it the wait's block.
class engine::completion : pinned {
 public:
  completion(engine& owner, wait_op& op) noexcept
      : engine_(owner), block_(&op), lines_(op.pooled_lines) {
    engine_.mutex_.unlock();
  }

  ~completion() {
    engine_.mutex_.lock();
    if (lines_ != 0) engine_.pool_.give_back(block_, lines_);
  }

 private:
  engine& engine_;
  void* block_;
  std::size_t lines_;
};

void engine::request_drains(std::size_t count) noexcept {
  if (drains_ != 0 || closed_) return;
  for (; drains_ < std::min(count, event_loop::most_drains); ++drains_) {
    loop_.post_drain(tickets_[drains_]);
  }
}

std::optional<std::size_t> engine::promise_drain() noexcept {
  const held_lock held = lock();
  if (drains_ != 0 || closed_) return std::nullopt;
  return tickets_[drains_++];
}

// Asio keeps an exception that escapes a nested dispatch until the outer handler returns, and
// merges it with the next. So a wait that `needs_own_turn` gets a drain to itself; those are queued
// in bulk, so that the reactor does not run between them.
void engine::drain(std::size_t ticket) {
  held_lock held = lock();
  const turn scope(*this, held);
  tickets_[--drains_] = static_cast<std::uint8_t>(ticket);
  if (drains_ != 0) {
    deliver_some(held, 1);
    return;
  }
  // What becomes ready meanwhile waits for the next turn, so a zero-delay loop cannot starve I/O.
  const std::uint64_t end = queued_;
  const auto left = [&] { return static_cast<std::size_t>(end - std::min(end, dequeued_)); };
  std::size_t extra = pace_.extra_for(left(), drain_budget);
  bool go_on = deliver_some(held, std::min(ready(), drain_budget));
  for (; go_on && extra != 0 && left() != 0 && !next_settled().needs_own_turn; --extra) {
    go_on = deliver(held, dequeue());
  }
  extra = std::min(extra, left());
  if (extra == 0) return;
  held.unlock();
  loop_.post_extra_drains(extra);
}

void engine::extra_drain() {
  held_lock held = lock();
  const turn scope(*this, held);
  if (dequeued_ != queued_) deliver(held, dequeue());
}

// Each of the following returns whether the drain may go on.

bool engine::deliver_some(held_lock& held, std::size_t most) {
  for (std::size_t done = 0; done < most; ++done) {
    if (due_count_ != 0) {
      if (done % deliveries_per_reading == 0) read_clock();
      if (auto& entry = due_.front<timer_entry>();
          static_cast<std::int32_t>(entry.settled_before - dequeued_) <= 0) {
        if (!deliver_due(held, entry, done == 0)) return false;
        continue;
      }
    }
    if (dequeued_ == queued_) break;
    if (next_settled().needs_own_turn && done != 0) return false;
    if (!deliver(held, dequeue())) return false;
  }
  return true;
}

bool engine::deliver_due(held_lock& held, timer_entry& entry, bool first_of_turn) {
  refresh(entry);
  if (entry.expiry > seen_now_) {
    file(entry);
    return true;
  }
  if (entry.kind == timer_entry::kinds::alarm) {
    ring(held, static_cast<alarm&>(entry));
    return loop_.can_batch();
  }
  wait_op* const op = entry.crowded ? next_to_deliver(entry) : entry.waits;
  if (op == nullptr) return true;
  if (op->needs_own_turn && !first_of_turn) return false;
  // With its last wait, the entry leaves the due list.
  resume_at_ = entry.crowded ? still_here(entry, after(entry, *op)) : nullptr;
  if (resume_at_ == nullptr) unfile(entry);
  return (op->direct && !try_fire(held, *op)) || deliver(held, *op);
}

// The oldest wait of a due entry that has not been handed off. Without one that may go now, takes
// the entry off the front of the due list.
wait_op* engine::next_to_deliver(timer_entry& entry) noexcept {
  const bool resuming = resume_at_ != nullptr && resume_at_->owner == &entry;
  wait_op* const op = still_here(entry, resuming ? resume_at_ : entry.waits);
  if (op != nullptr && !op->latecomer) return op;
  unfile(entry);
  if (op == nullptr) {
    resume_at_ = nullptr;
    return nullptr;
  }
  // To the back of the line, or handlers that keep waiting again would starve everything else.
  for (wait_op* each = op; each != nullptr; each = after(entry, *each)) each->latecomer = false;
  make_due(entry);
  return nullptr;
}

inline bool engine::deliver(held_lock& held, wait_op& op) {
  const bool go_on = !op.needs_own_turn;
  if (drains_ == 0 && ready() != 0) [[unlikely]] {
    request_drains(go_on && loop_.can_batch() ? 1 : ready());
  }
  if (!op.direct) return hand_off(held, op);
  const completion scope(*this, op);
  op.complete(op.result);
  return go_on && loop_.can_batch();
}

bool engine::hand_off(held_lock& held, wait_op& op) {
  const bool go_on = !op.needs_own_turn;
  ++references_;
  if (op.owner != nullptr) {
    op.in_flight = op.owner->crowded = true;
    // A touch or a gate can send a wait back here, and this context has to stay up for that.
    if (op.owner->kind == timer_entry::kinds::fixed) admission_.note_queued();
  }
  held.unlock();
  const passage how = op.hand_off(*this);
  const bool more =
      go_on && (how == passage::queued || (how == passage::returned && loop_.can_batch()));
  held.lock();
  return more;
}

void engine::abandon(const held_lock& /*held*/, wait_op& op) noexcept {
  const completion scope(*this, op);
  op.complete(outcome::abandoned);
}

void engine::ring(held_lock& held, alarm& entry) {
  unfile(entry);
  entry.place = timer_entry::places::wheel;
  wheel_.insert(entry, no_tick);
  if (drains_ == 0 && ready() != 0) request_drains(loop_.can_batch() ? 1 : ready());
  intrusive_ptr_add_ref(&entry);
  const auto finish = [&] {
    if (held) held.unlock();
    intrusive_ptr_release(&entry);
    held.lock();
  };
  try {
    entry.ring(held);
  } catch (...) {
    if (!held) held.lock();
    if (entry.enrolled()) file(entry);
    finish();
    throw;
  }
  finish();
}

// Settles the wait as fired, unless its deadline has moved or its gate is shut; then it waits on.
bool engine::try_fire(const held_lock& held, wait_op& op) noexcept {
  timer_entry& entry = *op.owner;
  const time_point due = entry.expiry;
  if (due <= seen_now_ && (entry.kind != timer_entry::kinds::gate ||
                           static_cast<gate_entry&>(entry).admit(seen_now_))) [[likely]] {
    count_fired(held, entry, due);
    detach(op);
    return true;
  }
  wait_again(entry);
  return false;
}

void engine::wait_again(timer_entry& entry) noexcept {
  admission_.hold_work();
  resume_at_ = nullptr;
  file(entry);
}

void engine::land(wait_op& op) noexcept {
  op.in_flight = false;
  if (op.owner->kind == timer_entry::kinds::fixed) admission_.note_arrived();
}

void engine::arrive(wait_op& op) {
  held_lock held = lock();
  const scope_exit let_go([&] { release(held); });
  wait_op::prefetch(op.next);  // What followed it in the queue often follows it here.
  if (op.owner != nullptr) {
    land(op);
    refresh(*op.owner);
    read_clock();
    if (closed_) {
      // Only a plain wait that is due can still be delivered.
      if (op.owner->kind != timer_entry::kinds::fixed || op.owner->expiry > seen_now_) {
        op.result = outcome::abandoned;
      }
      detach(op);
    } else if (!try_fire(held, op)) {
      return;
    }
    settle_soon();
  }
  const outcome how = op.result;
  const completion scope(*this, op);
  op.complete(how);
}

void engine::lost(wait_op& op, bool retry) noexcept {
  held_lock held = lock();
  const scope_exit let_go([&] { release(held); });
  if (op.owner != nullptr) land(op);
  if (retry && !closed_) {
    flush_staged();
    if (op.owner != nullptr) {
      wait_again(*op.owner);
    } else {
      enqueue(op, op.result);
    }
    return;
  }
  if (op.owner != nullptr) {
    counters_.cancelled.add();
    detach(op);
    settle_soon();
  }
  abandon(held, op);
}

// Leaves it to a drain, by when the next wait is often here and there is nothing to do.
void engine::settle_soon() noexcept {
  if (warnings_.has_news() || (ticker_ == ticker::asleep && wheel_.idle()) ||
      admission_.holds_needless_work()) {
    request_drains(1);
  }
}

// Stops the system timer and lets `run()` return, if nothing needs them.
void engine::settle() noexcept {
  if (ready() != 0) {
    request_drains(1);
    return;
  }
  if (ticker_ == ticker::asleep && wheel_.idle()) wake();
  if (admission_.holds_needless_work()) admission_.release_work();
}

}  // namespace tickwheel::detail
