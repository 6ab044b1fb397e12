// From the system timer to the turns, and from a turn to the next delivery.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

/// Entries that are visited, or turns that are queued, before other threads may have the lock.
constexpr std::size_t steps_under_lock = 256;

}  // namespace

void engine::tick() {
  held_lock held = lock();
  if (closed_) return;
  const time_point began = now(held);
  // Not a structured binding, which Clang 14 cannot capture.
  const auto plan = ticks_.begin_tick(began);
  const time_point horizon = plan.horizon;
  budget_ = plan.budget;
  const time_point set_for = ticks_.set_for();
  schedule_.flush();
  schedule_.begin_tick();
  if (schedule_.has_work_between(horizon, began)) ticks_.set_for_next_poll(plan, began);
  if (!clock_.is_virtual()) counters_.wakeups.add();
  wall_.check(began);
  const duration late = between(std::max(set_for, schedule_.next_event()), began);
  if (catch_up_.note_tick(horizon, began, std::max(late, duration()))) schedule_.end_catch_up();

  bool finished = false;
  const scope_exit set_timer_again([&] {
    counters_.cascade_moves.set(schedule_.moves());
    if (!catch_up_.running() && schedule_.begin_catch_up()) {
      catch_up_.begin(horizon, admission_.pending());
    }
    schedule_.flush();
    const bool behind = !finished || due_.without_turn() != 0 || catch_up_.running() ||
                        schedule_.holds_over() || schedule_.more_due_by() <= began;
    ticks_.end_tick(behind ? horizon : std::min(schedule_.next_event(), wall_.next_check()),
                    now(held));
  });

  // Turns that are queued after another thread's poll wait for a whole pass. So they are queued as
  // soon as they are found, and cascading ahead comes last.
  std::size_t turns_left = plan.budget;
  std::size_t left = plan.budget - std::min(plan.budget, due_.without_turn());
  const auto collect = [&](wheel::cascade how) {
    for (;; mutex_.let_others_in()) {
      finished = schedule_.collect(horizon, catch_up_.seen_until(), how, steps_under_lock, left);
      if (schedule_.more_due_by() <= began) ticks_.set_for_next_poll(plan, began);
      queue_turns(turns_left);
      if (finished || left == 0) return;
    }
  };
  collect(wheel::cascade::when_due);
  if (left != 0) collect(wheel::cascade::ahead);
}

void engine::queue_turns(std::size_t& left) {
  if (left == 0 || due_.without_turn() == 0) return;
  const scope_exit however_it_ends([&] { loop_.post_turns(); });
  std::size_t queued = 0;
  while (left != 0 && due_.without_turn() != 0) {
    loop_.add_turn();
    due_.note_turn_queued();
    --left;
    if (++queued % steps_under_lock != 0) continue;
    loop_.post_turns();
    mutex_.let_others_in();
  }
  // One more, which delivers nothing, tells when the batch has ended.
  if (left == 0) loop_.add_turn();
}

void engine::timer_cancelled() noexcept {
  const held_lock held = lock();
  if (!closed_) ticks_.cancel_completed();
}

void engine::take_turn(held_lock& held) {
  if (closed_) return;
  // Each delivery reads the clock, so only the ends of the batch need a reading of their own.
  ticks_.note_turn(ticks_.batch_begun() && due_.has_turn() ? now_ : now(held));
  if (!due_.has_turn()) return;
  if (wait_op* const op = due_.pop_ended()) {
    held.unlock();
    return deliver_ended(*op);
  }
  timer_entry& entry = *due_.front();
  const bool last_turn = due_.use_turn(entry);
  refresh(entry);
  if (entry.kind == entry_kind::alarm) return ring(held, static_cast<alarm&>(entry), last_turn);
  gate_entry* const gate = as_gate(entry);
  if (gate != nullptr && entry.expiry <= schedule_.horizon() && next_unsent(entry) == nullptr) {
    ++gate->missed_turns;
    if (last_turn) unlist(entry);
  } else if (wait_op* const op = take_wait(entry, last_turn)) {
    send(held, *op);
  }
}

wait_op* engine::next_unsent(const timer_entry& entry) const noexcept {
  const bool resuming = resume_at_ != nullptr && resume_at_->links.owner == &entry;
  return entry.first_unsent(resuming ? resume_at_ : entry.waits);
}

// Returns the wait to send, if one is due. Takes the entry off the due list if it has no more to
// deliver, and files it again for the waits that are left.
wait_op* engine::take_wait(timer_entry& entry, bool last_turn) noexcept {
  const time_point horizon = schedule_.horizon();
  wait_op* const first = next_unsent(entry);
  gate_entry* const gate = as_gate(entry);
  const bool due =
      first != nullptr && entry.expiry <= horizon && (gate == nullptr || gate->promise(horizon));
  wait_op* const rest = due ? entry.first_unsent(entry.after(*first)) : first;
  resume_at_ = due ? rest : nullptr;
  if (last_turn || !due) {
    unlist(entry);
    if (rest != nullptr) schedule_.file(entry);
  }
  return due ? first : nullptr;
}

void engine::ring(held_lock& held, alarm& entry, bool last_turn) {
  const time_point horizon = schedule_.horizon();
  const time_point passed = entry.blames_peer(horizon) ? catch_up_.seen_until() : horizon;
  if (last_turn || entry.expiry > passed) schedule_.file_without_deadline(entry);
  if (entry.expiry > passed) return schedule_.file(entry);

  now(held);
  intrusive_ptr_add_ref(&entry);
  const scope_exit let_go([&] {
    if (held) held.unlock();
    intrusive_ptr_release(&entry);
  });
  try {
    entry.ring(held, passed);
  } catch (...) {
    if (!held) held.lock();
    if (entry.enrolled()) schedule_.file(entry);
    throw;
  }
}

}  // namespace tickwheel::detail
