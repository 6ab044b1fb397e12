// Setting, withdrawing and ringing alarms.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

namespace tickwheel::detail {

bool engine::enroll(const held_lock& /*held*/, alarm& entry, bool capped) noexcept {
  BOOST_ASSERT(!entry.enrolled());
  if (closed_) return false;
  if (!admission_.admit(capped)) {
    warnings_.note_refused();
    request_abort_drain();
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
  schedule_.note_time(now);
  schedule_.file(entry, when <= now);
}

void engine::withdraw(const held_lock& /*held*/, alarm& entry, outcome how) noexcept {
  if (!entry.enrolled()) return;
  schedule_.remove(entry, entry_state::idle);
  intrusive_ptr_release(&entry);
  admission_.leave();
  if (how == outcome::aborted) counters_.cancelled.add();
  settle_soon();
}

bool engine::ring(held_lock& held, alarm& entry, bool batched) {
  intrusive_ptr_add_ref(&entry);
  const scope_exit let_go([&] {
    if (held) held.unlock();
    intrusive_ptr_release(&entry);
    held.lock();
  });
  try {
    entry.ring(held);
  } catch (...) {
    if (!held) held.lock();
    if (entry.enrolled()) schedule_.file(entry);
    throw;
  }
  return batched && loop_.can_batch();
}

}  // namespace tickwheel::detail
