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
  entry.expiry = when;
  schedule_.file(entry, now);
}

void engine::withdraw(const held_lock& /*held*/, alarm& entry, outcome how) noexcept {
  if (!entry.enrolled()) return;
  schedule_.remove(entry, entry_state::idle);
  intrusive_ptr_release(&entry);
  admission_.leave();
  if (how == outcome::aborted) counters_.cancelled.add();
  settle();
}

}  // namespace tickwheel::detail
