// One connection's way from a deadline to its callback.

#include <tickwheel/detail/reaper/reaper.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>
#include <limits>

namespace tickwheel::detail {
namespace {

bool is_about_peer(idle_event event) noexcept {
  return event.reason == idle_reason::reader_idle || event.reason == idle_reason::all_idle;
}

time_point latest(const activity& stamps, idle_reason reason) noexcept {
  if (reason == idle_reason::reader_idle) return stamps.last_read.get();
  if (reason == idle_reason::writer_idle) return stamps.last_write.get();
  return std::max(stamps.last_read.get(), stamps.last_write.get());
}

}  // namespace

watched::watched(reaper& owner) noexcept : owner_(&owner) {}

time_point watched::last_activity(idle_reason reason) const noexcept {
  const time_point by_hand = latest(*activity_, reason);
  return from_stream_ ? std::max(by_hand, latest(*from_stream_, reason)) : by_hand;
}

watched::candidate watched::next_event(events which) const noexcept {
  const reaper_limits& limits = owner_->limits_;
  candidate first{never, {}};
  const auto consider = [&](time_point due, idle_event event) {
    const bool wanted = which == events::heartbeats ? event.reason == idle_reason::writer_idle
                                                    : which == events::all || !event.closing;
    if (wanted && due < first.due) first = {due, event};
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
  first.due = std::max(first.due, added_at_);
  return first;
}

void watched::record(idle_reason reason, time_point now) noexcept {
  const auto i = static_cast<std::size_t>(reason);
  if (last_activity(reason) >= reported_at_[i]) in_a_row_[i] = 0;
  if (in_a_row_[i] != std::numeric_limits<std::uint32_t>::max()) ++in_a_row_[i];
  reported_at_[i] = now;
}

time_point watched::deadline() const noexcept {
  return looks_early_ ? expiry : next_event(events::all).due;
}

engine& watched::core() const noexcept { return *owner_->core_; }

origin_id watched::source(origin_table& origins) const noexcept { return owner_->source(origins); }

watched::events watched::events_in_line() const noexcept {
  return in_line() ? events::not_closing : events::all;
}

// A heartbeat goes first, but only one: they could be due in every pass.
bool watched::blames_peer(time_point horizon) const noexcept {
  const candidate coming = next_event(events_in_line());
  const time_point latest_heartbeat =
      reported_at_[static_cast<std::size_t>(idle_reason::writer_idle)];
  return coming.due <= horizon && is_about_peer(coming.event) &&
         (next_event(events::heartbeats).due > horizon || latest_heartbeat >= coming.due);
}

// Whether the event blames a peer whose data may be waiting unread.
bool watched::unproven(const held_lock& held, const candidate& coming) const noexcept {
  return is_about_peer(coming.event) && coming.due > core().io_seen_until(held);
}

bool watched::should_visit(held_lock& held, time_point rang_at) {
  reaper& owner = *owner_;
  const time_point now = core().now(held);
  const candidate first = next_event(events::all);
  if (first.due > rang_at) {
    leave_line();
    may_close_ = false;
  } else if (!in_line() && first.event.closing && !may_close_ && !unproven(held, first) &&
             owner.limits_.max_closes_per_second != 0) {
    owner.join_line(held, *this, now);
  }
  const candidate coming = next_event(events_in_line());
  visiting_ = (unproven(held, coming) ? next_event(events::heartbeats) : coming).due <= rang_at;
  if (!visiting_) owner.resume(held, *this, now);
  return visiting_;
}

void watched::visit(time_point now) {
  scope_exit undo([this] {
    const held_lock held = core().lock();
    visiting_ = false;
  });
  dispatch({now});
  undo.dismiss();
}

void watched::act(held_lock& held, const visit_info& what) {
  reaper& owner = *owner_;
  if (!enrolled()) return;
  const scope_exit afterwards([&] {
    if (!held) held.lock();
    visiting_ = false;
    calling_ = false;
    if (enrolled()) return owner.resume(held, *this, owner.core_->now(held));
    held.unlock();
    release();
  });
  const time_point now = owner.core_->now(held);
  events which = events_in_line();
  if (which == events::all && !may_close_ && owner.limits_.max_closes_per_second != 0) {
    which = events::not_closing;
  }
  if (unproven(held, next_event(which))) which = events::heartbeats;
  const auto [due, event] = next_event(which);
  const bool passed = due <= what.rang_at;
  if (!passed || event.closing) may_close_ = false;
  if (!passed) return;
  owner.core_->count_fired(held, *this, evicted_ ? now : due);
  if (event.reason == idle_reason::lifetime || event.reason == idle_reason::evicted) {
    owner.end(held, *this, outcome::fired);
  } else {
    record(event.reason, now);
  }
  calling_ = true;
  held.unlock();
  notify(event);
}

void watched::abandon(held_lock& held) noexcept { finish(held); }

void watched::finish(held_lock& held) noexcept {
  if (!roster_hook::is_linked()) return held.unlock();
  owner_->end(held, *this, outcome::aborted);
  // A callback that is running is released by `act`, once it has returned.
  const bool running = calling_;
  held.unlock();
  if (!running) release();
}

}  // namespace tickwheel::detail
