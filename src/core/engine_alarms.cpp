// Setting, withdrawing and ringing alarms.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <new>

namespace tickwheel::detail {

bool engine::enroll(const held_lock& /*held*/, alarm& entry, bool capped) noexcept {
  BOOST_ASSERT(!entry.enrolled());
  if (!admit_alarm(capped)) return false;
  intrusive_ptr_add_ref(&entry);
  entry.next = entry.prev = &entry;  // In no list, until it is set.
  entry.set_state(entry_state::parked);
  return true;
}

void engine::set(const held_lock& /*held*/, alarm& entry, time_point when,
                 time_point now) noexcept {
  BOOST_ASSERT(entry.enrolled());
  if (entry.on_wall_clock) wall_clock::forget(wall_part_of(entry));
  entry.on_wall_clock = false;
  entry.expiry = when;
  if (entry.state() != entry_state::sent) schedule_.file(entry, now);
}

void engine::set_on_wall_clock(const held_lock& /*held*/, alarm& entry, wall_time when) noexcept {
  BOOST_ASSERT(entry.enrolled());
  entry.on_wall_clock = true;
  wall_part_of(entry).when = when;
  wall_part_of(entry).clock = &wall_;
  entry.state() == entry_state::sent ? refresh(entry) : schedule_.file(entry);
}

bool engine::stepped_back(const held_lock& /*held*/, alarm& entry) noexcept {
  if (!entry.on_wall_clock || !entry.enrolled() || wall_.now() >= wall_part_of(entry).when) {
    return false;
  }
  schedule_.file(entry);
  return true;
}

void engine::set_background(const held_lock& /*held*/, alarm& entry, bool background) noexcept {
  if (entry.background_ == background || !entry.enrolled()) return;
  if (background) return move_to_background(entry);
  admission_.note_background(entry.background_ = false);
  admission_.hold_work();
}

void engine::move_to_background(alarm& entry) noexcept {
  admission_.note_background(entry.background_ = true);
  release_needless_work();
}

void engine::withdraw(const held_lock& held, alarm& entry, outcome how) noexcept {
  if (!entry.enrolled()) return;
  hand_back(held, entry, how);
  intrusive_ptr_release(&entry);
}

void engine::hand_back(const held_lock& /*held*/, alarm& entry, outcome how) noexcept {
  schedule_.remove(entry);
  count_withdrawn(entry, how);
}

void engine::begin_withdrawal(const held_lock& /*held*/, alarm& entry) noexcept {
  schedule_.stage(entry);
  count_withdrawn(entry, outcome::aborted);
}

void engine::count_withdrawn(alarm& entry, outcome how) noexcept {
  if (entry.background_) [[unlikely]] {
    admission_.note_background(entry.background_ = false);
  }
  admission_.leave();
  if (how == outcome::aborted) counters_.cancelled.add();
  release_needless_work();
}

void engine::flush_buffers(const held_lock& held) noexcept {
  for (list_node* at = buffers_.next; at != &buffers_; at = at->next) {
    static_cast<change_buffer*>(at)->flush(held);
  }
}

void engine::send_alarm(const held_lock& held, alarm& entry) {
  loop_.send_ring(held);
  schedule_.note_sent(entry);
}

void engine::ring_again(const held_lock& held, alarm& entry) noexcept {
  entry.expiry = schedule_.horizon();
  if (closed_ || entry.state() == entry_state::sent) return;
  try {
    send_alarm(held, entry);
    loop_.post_batch();
  } catch (const std::bad_alloc&) {
    schedule_.file(entry);
  }
}

void engine::ring(held_lock& held) {
  if (schedule_.first_sent_alarm() == nullptr) return;
  auto& entry = static_cast<alarm&>(*schedule_.first_sent_alarm());
  pace_.note_delivery(now(held));
  refresh(entry);
  const time_point passed = passed_for(held, entry);
  if (entry.expiry > passed) return schedule_.file(entry);
  schedule_.file_without_deadline(entry);
  const bool behind = behind_;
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
  if (behind) note_handler_end(held);
}

}  // namespace tickwheel::detail
