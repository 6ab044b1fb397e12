// Setting and withdrawing alarms.

#include <tickwheel/detail/core/engine.hpp>

namespace tickwheel::detail {

bool engine::enroll(const held_lock& /*held*/, alarm& entry, bool capped) noexcept {
  BOOST_ASSERT(!entry.enrolled());
  if (closed_) return false;
  if (!admission_.admit(capped)) {
    warnings_.note_refused();
    ticks_.request_tidy_up();
    return false;
  }
  intrusive_ptr_add_ref(&entry);
  entry.set_state(entry_state::unlisted);
  return true;
}

void engine::set(const held_lock& /*held*/, alarm& entry, time_point when,
                 time_point now) noexcept {
  BOOST_ASSERT(entry.enrolled());
  if (entry.on_wall_clock) wall_clock::forget(wall_part_of(entry));
  entry.on_wall_clock = false;
  entry.expiry = when;
  schedule_.file(entry, now);
}

void engine::set_on_wall_clock(const held_lock& /*held*/, alarm& entry, wall_time when) noexcept {
  BOOST_ASSERT(entry.enrolled());
  entry.on_wall_clock = true;
  wall_part_of(entry).when = when;
  wall_part_of(entry).clock = &wall_;
  schedule_.file(entry);
}

bool engine::stepped_back(const held_lock& /*held*/, alarm& entry) noexcept {
  if (!entry.on_wall_clock || !entry.enrolled() || wall_.now() >= wall_part_of(entry).when) {
    return false;
  }
  schedule_.file(entry);
  return true;
}

void engine::withdraw(const held_lock& /*held*/, alarm& entry, outcome how) noexcept {
  if (!entry.enrolled()) return;
  schedule_.remove(entry, entry_state::idle);
  count_withdrawn(entry, how);
}

void engine::begin_withdrawal(const held_lock& /*held*/, alarm& entry) noexcept {
  entry.prefetch_neighbours();
  schedule_.stage(entry);
  count_withdrawn(entry, outcome::aborted);
}

void engine::count_withdrawn(alarm& entry, outcome how) noexcept {
  intrusive_ptr_release(&entry);
  admission_.leave();
  if (how == outcome::aborted) counters_.cancelled.add();
  settle();
}

}  // namespace tickwheel::detail
