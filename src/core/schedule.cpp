#include <tickwheel/detail/core/schedule.hpp>

#include <utility>

namespace tickwheel::detail {
namespace {

/// The first of the entry's waits, from `op` on, that has not been sent.
wait_op* first_unsent(const timer_entry& entry, wait_op* op) noexcept {
  while (op != nullptr && op->state == wait_state::sent) op = entry.after(*op);
  return op;
}

void admit_latecomers(const timer_entry& entry, wait_op* from) noexcept {
  for (wait_op* op = from; op != nullptr; op = entry.after(*op)) {
    if (op->state == wait_state::latecomer) op->state = wait_state::waiting;
  }
}

}  // namespace

schedule::schedule(const wheel_clock& clock, std::size_t slots, wake_up& ticks, rounds& drains)
    : clock_(clock),
      ticks_(ticks),
      rounds_(drains),
      wheel_(slots, static_cast<tick_t>(duration::max() / clock.tick())) {}

tick_t schedule::tick_of(const timer_entry& entry) const noexcept {
  return entry.overdue ? clock_.tick_at(entry.expiry) : clock_.deadline_tick(entry.expiry);
}

void schedule::move(timer_entry& entry) noexcept {
  resume_at_ = nullptr;
  if (entry.overdue) {
    // It keeps its place, or it could be put off for ever.
    if (entry.state() == entry_state::due) return;
    flush();
    leave_to_next_round(entry);
  } else if (entry.state() == entry_state::due && entry.has_several_waits) {
    // They are the youngest.
    for (wait_op* op = entry.waits->prev; op->state == wait_state::latecomer; op = op->prev) {
      op->state = wait_state::waiting;
    }
  }
  unlink(entry);
  // An overdue entry goes straight to delivery, unless earlier ticks are still in the wheel.
  if (closed_ || (entry.overdue && wheel_.skip_to(clock_.tick_at(now_)))) {
    make_due(entry);
    rounds_.request(now_);
  } else {
    insert(entry);
  }
}

void schedule::leave_to_next_round(timer_entry& entry) const noexcept {
  if (!entry.has_backlog || entry.expiry >= rounds_.began_at()) entry.skips_round = rounds_.stamp();
}

void schedule::insert(timer_entry& entry) noexcept {
  entry.set_state(entry_state::filed);
  const tick_t deadline = tick_of(entry);
  tick_t needed = wheel_.insert(entry, deadline);
  if (needed >= ticks_.tick()) [[likely]] {
    return;
  }
  // The wheel has stood still while the service slept. Measured from now, the entry may belong on a
  // lower level. But a staged entry may be in too late a slot, and must not be skipped.
  read_clock();
  if (staged_.empty()) {
    wheel_.erase(entry);
    wheel_.skip_to(clock_.tick_at(now_));
    needed = wheel_.insert(entry, deadline);
  }
  ticks_.need(needed, now_);
}

void schedule::flush() noexcept {
  if (staged_.empty()) return;
  batch<timer_entry> leaving;
  for (timer_entry* const entry : staged_.items()) {
    entry->set_state(entry_state::filed);
    if (entry->waits == nullptr || !may_stay(*entry)) leaving.push(*entry);
  }
  // All at once, so that the misses overlap. One at a time, each would wait for its page walk.
  for (const timer_entry* const entry : leaving.items()) entry->prefetch_neighbours();
  for (timer_entry* const entry : leaving.items()) {
    wheel_.erase(*entry);
    if (entry->waits == nullptr) {
      entry->set_state(entry_state::idle);
    } else {
      insert(*entry);
    }
  }
  staged_.clear();
}

void schedule::make_due(timer_entry& entry) noexcept {
  if (due_count_++ == 0) further_waits_ = 0;
  entry.held_back = false;
  entry.set_state(entry_state::due);
  due_.push_back(entry);
  // A gate lets only some of its waits through.
  if (!entry.has_several_waits || entry.kind == entry_kind::gate) return;
  for (const wait_op* op = entry.waits; op != nullptr; op = entry.after(*op)) ++further_waits_;
}

void schedule::make_all_due(list& entries) noexcept {
  while (!entries.empty()) {
    auto& entry = entries.front<timer_entry>();
    entry.unlink();
    make_due(entry);
  }
}

void schedule::file_without_deadline(timer_entry& entry) noexcept {
  remove(entry, entry_state::filed);
  wheel_.insert(entry, no_tick);
}

void schedule::park(timer_entry& entry) noexcept {
  remove(entry, entry_state::parked);
  parked_.push_back(entry);
}

void schedule::release_parked() noexcept { make_all_due(parked_); }

void schedule::transfer(timer_entry& from, timer_entry& to) noexcept {
  BOOST_ASSERT(to.state() == entry_state::idle);
  flush();
  const entry_state state = from.state();
  if (state == entry_state::idle) return;
  to.waits = std::exchange(from.waits, nullptr);
  for (wait_op* op = to.waits; op != nullptr; op = to.after(*op)) op->owner = &to;
  to.overdue = from.overdue;
  to.has_several_waits = from.has_several_waits;
  if (state == entry_state::filed) wheel_.replace(from, to);
  if (state == entry_state::due) to.replace(from);
  to.set_state(state);
  from.set_state(entry_state::idle);
}

bool schedule::collect(tick_t target, std::size_t budget) noexcept {
  flush();
  return wheel_.advance(
      target, budget,
      [this](wheel_node& node) {
        auto& entry = static_cast<timer_entry&>(node);
        refresh(entry);
        return tick_of(entry);
      },
      [this](wheel_node& node) {
        auto& entry = static_cast<timer_entry&>(node);
        if (entry.waits != nullptr) platform::prefetch(entry.waits);
        make_due(entry);
      });
}

wait_op* schedule::next_wait(timer_entry& entry) noexcept {
  BOOST_ASSERT(entry.state() == entry_state::due);
  const bool resuming = resume_at_ != nullptr && resume_at_->owner == &entry;
  wait_op* const op = first_unsent(entry, resuming ? resume_at_ : entry.waits);
  if (op != nullptr && op->state == wait_state::waiting) return op;
  remove(entry, entry_state::unlisted);
  resume_at_ = op;
  if (op == nullptr) return nullptr;
  // To the back of the line, or handlers that keep waiting again would starve everything else.
  admit_latecomers(entry, op);
  leave_to_next_round(entry);
  make_due(entry);
  return nullptr;
}

void schedule::take_wait(timer_entry& entry, wait_op& op) noexcept {
  resume_at_ = entry.has_several_waits ? first_unsent(entry, entry.after(op)) : nullptr;
  if (entry.has_several_waits && further_waits_ != 0) --further_waits_;
  if (resume_at_ == nullptr) remove(entry, entry_state::unlisted);
}

void schedule::close() noexcept {
  flush();
  closed_ = true;
  list filed;
  wheel_.take_all(filed);
  make_all_due(filed);
  release_parked();
}

}  // namespace tickwheel::detail
