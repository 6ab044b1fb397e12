// One connection's way from a deadline to its callback.

#include <tickwheel/detail/reaper/reaper.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>
#include <limits>

namespace tickwheel::detail {

watched::watched(reaper& owner) noexcept : owner_(&owner) {}

time_point watched::last_activity(idle_reason reason) const noexcept {
  if (reason == idle_reason::reader_idle) return last_read.get();
  if (reason == idle_reason::writer_idle) return last_write.get();
  return std::max(last_read.get(), last_write.get());
}

watched::candidate watched::next_event(bool closing_too) const noexcept {
  const reaper_limits& limits = owner_->limits_;
  candidate first{never, {}};
  const auto consider = [&](time_point due, idle_event event) {
    if (due < first.due && (closing_too || !event.closing)) first = {due, event};
  };
  if (evicted_) consider(time_point::min(), {idle_reason::evicted, true, true});
  if (limits.max_lifetime != duration::zero()) {
    consider(later_by(born_, limits.max_lifetime), {idle_reason::lifetime, true, true});
  }
  const std::array<duration, 3> idle{limits.reader_idle, limits.writer_idle, limits.all_idle};
  for (std::size_t i = 0; i < idle.size(); ++i) {
    if (idle[i] == duration::zero()) continue;
    const auto reason = static_cast<idle_reason>(i);
    const time_point active = last_activity(reason);
    const std::uint32_t before = active >= reported_at_[i] ? 0 : in_a_row_[i];
    const bool heartbeat = reason == idle_reason::writer_idle;
    if (!limits.repeat && before > (heartbeat ? 0 : limits.warnings)) continue;
    consider(later_by(std::max(active, reported_at_[i]), idle[i]),
             {reason, before == 0, !heartbeat && before >= limits.warnings});
  }
  return first;
}

void watched::record(idle_reason reason, time_point now) noexcept {
  const auto i = static_cast<std::size_t>(reason);
  if (last_activity(reason) >= reported_at_[i]) in_a_row_[i] = 0;
  if (in_a_row_[i] != std::numeric_limits<std::uint32_t>::max()) ++in_a_row_[i];
  reported_at_[i] = now;
}

time_point watched::deadline() const noexcept {
  return looks_early_ ? expiry : next_event(true).due;
}

void watched::ring(held_lock& held) {
  reaper& owner = *owner_;
  const time_point now = owner.core_->now(held);
  const auto [due, event] = next_event(true);
  if (due > now) {
    line_hook::unlink();
    confirmed_ = may_close_ = false;
    owner.resume(held, *this, now);
    return;
  }
  const bool in_line = line_hook::is_linked();
  if (!confirmed_ && !in_line && !evicted_ && owner.stalled(held, *this, now)) {
    stage_ = stages::suspect;
    owner.suspects_.push_back(*this);
    owner.schedule_chores(held, now, now);
    return;
  }
  confirmed_ = false;
  if (event.closing && !may_close_ && owner.limits_.max_closes_per_second != 0) {
    if (!in_line) owner.closing_.push_back(*this);
    owner.schedule_chores(held, owner.next_close_, now);
    // Its heartbeats go on while it waits.
    if (next_event(false).due > now) {
      owner.resume(held, *this, now);
      return;
    }
  }
  stage_ = stages::posted;
  held.unlock();
  scope_exit undo([&] {
    held.lock();
    stage_ = stages::watching;
  });
  post();
  undo.dismiss();
}

void watched::arrive() {
  reaper& owner = *owner_;
  held_lock held = owner.core_->lock();
  if (!enrolled()) return;
  const scope_exit afterwards([&] {
    if (!held) held.lock();
    stage_ = stages::watching;
    if (enrolled()) owner.resume(held, *this, owner.core_->now(held));
  });
  const time_point now = owner.core_->now(held);
  const auto [due, event] = next_event(may_close_ || owner.limits_.max_closes_per_second == 0);
  if (due > now || event.closing) may_close_ = false;
  if (due > now) return;
  owner.core_->count_fired(held, *this, evicted_ ? now : due);
  const bool last = event.reason == idle_reason::lifetime || event.reason == idle_reason::evicted;
  if (last) {
    owner.end(held, *this, outcome::fired);
  } else {
    record(event.reason, now);
  }
  held.unlock();
  if (last) release_work();
  notify(event);
}

void watched::abandon(held_lock& held) noexcept {
  owner_->end(held, *this, outcome::aborted);
  held.unlock();
  release_work();
}

}  // namespace tickwheel::detail
