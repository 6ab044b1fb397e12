#include <tickwheel/detail/core/schedule.hpp>

#include <tickwheel/detail/core/alarm.hpp>

#include <utility>

namespace tickwheel::detail {
namespace {

/// The fine wheel's lowest level then holds delays of up to 16 ms, and some of up to 32.
constexpr std::size_t fine_slots = 512;

tick_t last_tick_of(const tick_scale& scale) noexcept {
  return static_cast<tick_t>(duration::max() / scale.tick());
}

std::size_t deliveries_of(timer_entry& entry, time_point horizon, std::size_t most) noexcept {
  if (entry.kind >= entry_kind::gate) {
    const std::size_t backlog = static_cast<elastic_entry&>(entry).backlog(horizon, most);
    const gate_entry* const gate = as_gate(entry);
    const std::size_t covered = gate == nullptr ? 0 : gate->missed_turns;
    return std::max(std::min(backlog, most), covered + 1) - covered;
  }
  platform::prefetch(entry.waits, 127);
  if (!entry.has_several_waits) return 1;
  std::size_t unsent = 0;
  for (wait_op* op = entry.waits; op != nullptr; op = entry.after(*op)) unsent += op->sent ? 0 : 1;
  return std::max<std::size_t>(unsent, 1);
}

}  // namespace

schedule::schedule(const wheel_clock& clock, std::size_t slots, wake_up& ticks, due_list& due,
                   wall_clock& wall, memory_source& memory)
    : clock_(clock),
      ticks_(ticks),
      due_(due),
      wall_(wall),
      coarse_(slots, last_tick_of(clock), memory),
      fine_(clock.is_far({}) ? 2 : fine_slots, last_tick_of(clock.fine()), memory) {}

tick_t schedule::tick_of(const timer_entry& entry) const noexcept {
  if (entry.overdue) return (entry.in_fine_wheel ? clock_.fine() : clock_).tick_at(entry.expiry);
  return entry.in_fine_wheel ? clock_.fine_deadline_tick(entry.expiry, entry.slack)
                             : clock_.deadline_tick(entry.expiry);
}

void schedule::move(timer_entry& entry) noexcept {
  if (entry.state() == entry_state::staged) return flush();
  unlink(entry);
  if (closed_) return due_.push(entry, 1);
  insert(entry);
}

void schedule::insert(timer_entry& entry) noexcept {
  entry.set_state(entry_state::filed);
  entry.in_fine_wheel = entry.slack != 0;
  wheel& slots = wheel_of(entry);
  const tick_scale& scale = scale_of(slots);
  tick_t deadline = tick_of(entry);
  // Behind what was due already, or an entry that is always overdue would starve the rest.
  if (entry.overdue) deadline = std::max(deadline, scale.tick_at(horizon_));
  tick_t needed = slots.insert(entry, deadline);
  if (scale.time_of(needed) >= ticks_.wanted_at()) [[likely]] {
    return;
  }
  // The wheel has stood still while the service slept. Measured from now, the entry may belong on a
  // lower level. No staged entry is skipped: none is due before the tick that is wanted.
  const time_point now = clock_.now();
  slots.erase(entry);
  slots.skip_to(scale.tick_at(std::min(now, ticks_.wanted_at())));
  needed = slots.insert(entry, deadline);
  ticks_.need(scale.time_of(needed), now);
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
      remove(*entry, entry_state::idle);
    } else {
      wheel_of(*entry).erase(*entry);
      insert(*entry);
    }
  }
}

void schedule::transfer(timer_entry& from, timer_entry& to) noexcept {
  BOOST_ASSERT(to.state() == entry_state::idle);
  flush();
  if (from.waits == nullptr) return remove(from, entry_state::idle);
  to.waits = std::exchange(from.waits, nullptr);
  for (wait_op* op = to.waits; op != nullptr; op = to.after(*op)) op->links.owner = &to;
  to.turns = from.turns;
  to.slack = from.slack;
  to.overdue = from.overdue;
  to.has_several_waits = from.has_several_waits;
  to.in_fine_wheel = from.in_fine_wheel;
  const entry_state state = from.state();
  if (state == entry_state::filed) wheel_of(from).replace(from, to);
  if (state == entry_state::due || state == entry_state::parked) to.replace(from);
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

bool schedule::has_work_between(time_point from, time_point to) const noexcept {
  return coarse_.occupied_between(clock_.tick_at(from), clock_.tick_at(to)) ||
         fine_.occupied_between(clock_.fine().tick_at(from), clock_.fine().tick_at(to));
}

// Returns how many deliveries that adds beyond the first.
std::size_t schedule::make_due(timer_entry& entry, time_point seen_until,
                               std::size_t budget) noexcept {
  if (entry.expiry > horizon_ && entry.state() != entry_state::parked) {
    entry.set_state(entry_state::parked);
    held_over_.push_back(entry);
    return 0;
  }
  // The handler of a timer that goes before it may end the operation, as by closing its socket.
  const bool behind_timer = entry.state() != entry_state::parked && due_.ends_with_wait();
  if (entry.kind == entry_kind::alarm && (entry.expiry > seen_until || behind_timer) &&
      static_cast<alarm&>(entry).blames_peer(horizon_)) {
    entry.set_state(entry_state::parked);
    parked_.push_back(entry);
    return 0;
  }
  due_.push(entry, deliveries_of(entry, horizon_, budget));
  if (entry.kind >= entry_kind::gate) {
    more_due_by_ = std::min(more_due_by_, static_cast<elastic_entry&>(entry).more_due_by(horizon_));
  }
  return entry.turns - 1;
}

bool schedule::collect(time_point horizon, time_point seen_until, wheel::cascade how,
                       std::size_t steps, std::size_t& budget) noexcept {
  flush();
  horizon_ = horizon;
  std::size_t left = std::min(steps, budget);
  budget -= left;
  const auto expire = [&](wheel_node& node) {
    const std::size_t all = budget + left;
    const std::size_t further = make_due(static_cast<timer_entry&>(node), seen_until, all + 1);
    const std::size_t rest = all - std::min(further, all);
    left = std::min(left, rest);
    budget = rest - left;
  };
  const auto deadline_of = [this](wheel_node& node) {
    refresh(static_cast<timer_entry&>(node));
    return tick_of(static_cast<timer_entry&>(node));
  };
  const auto advance = [&](wheel& slots, time_point until, wheel::cascade which) {
    const tick_t target = scale_of(slots).tick_at(until);
    return target < slots.now() || slots.advance(target, which, left, deadline_of, expire);
  };

  for (timer_entry* entry = nullptr; left != 0 && (entry = wall_.next_outdated()) != nullptr;
       --left) {
    if (entry->in_wheel()) file(*entry);
  }
  while (left != 0 && !caught_up_.empty()) {
    auto& entry = caught_up_.front<wheel_node>();
    entry.unlink();
    --left;
    expire(entry);
  }
  // The wheels take turns, each up to the other's next deadline.
  bool finished = left != 0;
  while (finished) {
    const time_point coarse_at = clock_.time_of(coarse_.first_due());
    const time_point fine_at = clock_.fine().time_of(fine_.first_due());
    if (std::min(coarse_at, fine_at) > horizon) break;
    finished = advance(coarse_at <= fine_at ? coarse_ : fine_,
                       std::min(horizon, std::max(coarse_at, fine_at)), wheel::cascade::when_due);
  }
  if (how == wheel::cascade::ahead) {
    finished = finished && advance(fine_, horizon, how) && advance(coarse_, horizon, how);
  }
  budget += left;
  return finished;
}

bool schedule::begin_catch_up() noexcept {
  catching_up_.take_all(parked_);
  return !catching_up_.empty();
}

void schedule::close() noexcept {
  flush();
  closed_ = true;
  list all;
  coarse_.take_all(all);
  fine_.take_all(all);
  for (list* const each : {&parked_, &catching_up_, &caught_up_, &held_over_}) all.take_all(*each);
  while (!all.empty()) {
    auto& entry = all.front<timer_entry>();
    entry.unlink();
    due_.push(entry, 1);
  }
}

void schedule::free_memory() noexcept {
  coarse_.free_memory();
  fine_.free_memory();
}

}  // namespace tickwheel::detail
