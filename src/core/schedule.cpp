#include <tickwheel/detail/core/schedule.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <utility>

namespace tickwheel::detail {
namespace {

/// The fine wheel's lowest level then holds delays of up to 16 ms, and some of up to 32.
constexpr std::size_t fine_slots = 512;

tick_t last_tick_of(const tick_scale& scale) noexcept {
  return static_cast<tick_t>(duration::max() / scale.tick());
}

}  // namespace

schedule::schedule(const wheel_clock& clock, std::size_t slots, wake_up& wake, wall_clock& wall,
                   memory_source& memory)
    : clock_(clock),
      wake_up_(wake),
      wall_(wall),
      coarse_(slots, last_tick_of(clock), memory),
      fine_(clock.is_far({}) ? 2 : fine_slots, last_tick_of(clock.fine()), memory) {}

tick_t schedule::tick_of(const timer_entry& entry) const noexcept {
  if (entry.overdue) return (entry.in_fine_wheel ? clock_.fine() : clock_).tick_at(entry.expiry);
  return entry.in_fine_wheel ? clock_.fine_deadline_tick(entry.expiry, entry.slack)
                             : clock_.deadline_tick(entry.expiry);
}

void schedule::file_any(timer_entry& entry, time_point now) noexcept {
  duration delay = between(now, entry.expiry);
  entry.overdue = delay <= duration::zero();
  if (entry.periodic) delay = std::min(delay, static_cast<dynamic_entry&>(entry).period());
  entry.slack = clock_.slack_for(delay);
  if (entry.on_wall_clock && !closed_) wake_up_.need(wall_.next_check(), clock_.now());
  move(entry);
}

void schedule::move(timer_entry& entry) noexcept {
  if (entry.state() == entry_state::filed) {
    if (may_stay(entry)) return;
    if (entry.kind == entry_kind::fixed) stage(entry);
  }
  if (entry.state() == entry_state::staged) {
    if (entry.expiry < wake_up_.tick_by()) flush();
    return;
  }
  if (closed_) return;
  unlink(entry);
  insert(entry);
}

void schedule::insert_far(timer_entry& entry) noexcept {
  entry.set_state(entry_state::filed);
  entry.in_fine_wheel = false;
  const tick_t deadline = clock_.deadline_tick(entry.expiry);
  if (clock_.time_of(coarse_.insert(entry, deadline)) < wake_up_.tick_by()) [[unlikely]] {
    insert_before_next_tick(entry, deadline);
  }
}

void schedule::insert(timer_entry& entry) noexcept {
  if (entry.slack == 0 && !entry.overdue) return insert_far(entry);
  entry.set_state(entry_state::filed);
  entry.in_fine_wheel = entry.slack != 0;
  wheel& slots = wheel_of(entry);
  const tick_scale& scale = scale_of(slots);
  tick_t deadline = tick_of(entry);
  // Behind what was due already, or an entry that is always overdue would starve the rest.
  if (entry.overdue) deadline = std::max(deadline, scale.tick_at(horizon_));
  if (scale.time_of(slots.insert(entry, deadline)) < wake_up_.tick_by()) [[unlikely]] {
    insert_before_next_tick(entry, deadline);
  }
}

// The wheel has stood still while the service slept. Measured from now, the entry may belong on a
// lower level. The wheel must not pass an entry that is staged or buffered.
void schedule::insert_before_next_tick(timer_entry& entry, tick_t deadline) noexcept {
  wheel& slots = wheel_of(entry);
  const tick_scale& scale = scale_of(slots);
  const time_point now = clock_.now();
  slots.erase(entry);
  slots.skip_to(scale.tick_at(std::min(now, wake_up_.unfiled_from())));
  wake_up_.need(scale.time_of(slots.insert(entry, deadline)), now);
}

void schedule::flush() noexcept {
  if (staged_.empty()) return;
  batch<timer_entry> leaving;
  for (timer_entry* const entry : staged_.items()) {
    entry->set_state(entry_state::filed);
    if (entry->waits == nullptr || !may_stay(*entry)) leaving.push(*entry);
  }
  staged_.clear();
  // All at once, so that the misses overlap. One at a time, each would wait for its page walk.
  for (const timer_entry* const entry : leaving.items()) entry->prefetch_neighbours();
  for (timer_entry* const entry : leaving.items()) {
    if (entry->waits == nullptr) {
      remove(*entry);
    } else {
      wheel_of(*entry).erase(*entry);
      insert(*entry);
    }
  }
}

void schedule::transfer(timer_entry& from, timer_entry& to) noexcept {
  BOOST_ASSERT(to.state() == entry_state::idle);
  flush();
  if (from.waits == nullptr) return remove(from);
  to.waits = std::exchange(from.waits, nullptr);
  for (wait_op* op = to.waits; op != nullptr; op = to.after(*op)) op->owner = &to;
  to.slack = from.slack;
  to.overdue = from.overdue;
  to.has_several_waits = from.has_several_waits;
  to.has_plain_wait = from.has_plain_wait;
  to.in_fine_wheel = from.in_fine_wheel;
  const entry_state state = from.state();
  state == entry_state::filed ? wheel_of(from).replace(from, to) : to.replace(from);
  to.set_state(state);
  if (from.on_wall_clock) {
    refresh(to);
    wall_clock::forget(wall_part_of(from));
    // A step of the clock may have been about to move it.
    if (state == entry_state::filed) file(to);
  }
  from.set_state(entry_state::idle);
}

time_point schedule::next_event() const noexcept {
  return std::min(clock_.time_of(coarse_.next_event()), clock_.fine().time_of(fine_.next_event()));
}

time_point schedule::first_slot_after(time_point now) const noexcept {
  const tick_scale& fine = clock_.fine();
  return std::min(clock_.time_of(coarse_.first_after(clock_.tick_at(now))),
                  fine.time_of(fine_.first_after(fine.tick_at(now))));
}

bool schedule::collect(std::size_t steps, std::size_t& budget) noexcept {
  flush();
  steps = std::min(steps, budget);
  budget -= steps;
  const scope_exit give_back([&] { budget += steps; });
  const auto expire = [&](wheel_node& node) {
    ++budget;
    auto& entry = static_cast<timer_entry&>(node);
    entry.prefetch_wait();
    entry.set_state(entry_state::parked);
    ready_.push_back(entry);
  };
  const auto deadline_of = [this](wheel_node& node) {
    refresh(static_cast<timer_entry&>(node));
    return tick_of(static_cast<timer_entry&>(node));
  };
  const auto advance = [&](wheel& slots, time_point until, wheel::cascade how) {
    const tick_t target = scale_of(slots).tick_at(until);
    return target < slots.now() || slots.advance(target, how, steps, deadline_of, expire);
  };

  while (timer_entry* const entry = wall_.next_outdated()) {
    if (entry->in_wheel()) file(*entry);
    if (--steps == 0) return false;
  }
  // The wheels alternate, each going up to the other's next deadline.
  for (;;) {
    const time_point coarse_at = clock_.time_of(coarse_.first_due());
    const time_point fine_at = clock_.fine().time_of(fine_.first_due());
    if (std::min(coarse_at, fine_at) > horizon_) break;
    const time_point until = std::min(horizon_, std::max(coarse_at, fine_at));
    if (!advance(coarse_at <= fine_at ? coarse_ : fine_, until, wheel::cascade::when_due)) {
      return false;
    }
  }
  return advance(fine_, horizon_, wheel::cascade::ahead) &&
         advance(coarse_, horizon_, wheel::cascade::ahead);
}

void schedule::close() noexcept {
  flush();
  closed_ = true;
  coarse_.take_all(ready_);
  fine_.take_all(ready_);
  for (list* const each : {&held_over_, &unmarked_, &sent_, &sent_alarms_}) ready_.take_all(*each);
  for (list_node* node = ready_.next; node != &ready_; node = node->next) {
    static_cast<timer_entry*>(node)->set_state(entry_state::parked);
  }
}

void schedule::free_memory() noexcept {
  coarse_.free_memory();
  fine_.free_memory();
}

}  // namespace tickwheel::detail
