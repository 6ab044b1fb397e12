// What concerns all of a reaper's watches: limits, eviction, stalls and the cap on closes.

#include <tickwheel/detail/reaper/reaper.hpp>

#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/error.hpp>

#include <boost/system/system_error.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

using namespace std::chrono_literals;

/// Watches that one chore may visit before I/O gets a turn.
constexpr std::size_t slice = 256;

duration shortest_idle_limit(const reaper_limits& limits) noexcept {
  duration shortest = duration::max();
  for (const duration limit : {limits.reader_idle, limits.writer_idle, limits.all_idle}) {
    if (limit != 0s) shortest = std::min(shortest, limit);
  }
  return shortest;
}

}  // namespace

boost::intrusive_ptr<reaper> reaper::create(engine& core, const reaper_limits& limits) {
  boost::intrusive_ptr<reaper> made(new reaper(core), false);
  made->set_limits(limits);
  return made;
}

void reaper::set_limits(const reaper_limits& limits) {
  require_limit("reaper_limits::reader_idle", limits.reader_idle);
  require_limit("reaper_limits::writer_idle", limits.writer_idle);
  require_limit("reaper_limits::all_idle", limits.all_idle);
  require_limit("reaper_limits::max_lifetime", limits.max_lifetime);
  const held_lock held = core_->lock();
  limits_ = limits;
  // Eviction compares touches with each other, which takes the precise clock.
  margin_.store(
      limits.max_connections != 0 ? 0s : core_->clock().coarse_margin(shortest_idle_limit(limits)),
      std::memory_order_relaxed);
  outdated_.splice(outdated_.end(), current_);
  const time_point now = core_->now(held);
  next_close_ = std::min(next_close_, later_by(now, close_interval()));
  if (size_ != 0) schedule_chores(held, now, now);
}

reaper_limits reaper::limits() const noexcept {
  const held_lock held = core_->lock();
  return limits_;
}

std::size_t reaper::size() const noexcept {
  const held_lock held = core_->lock();
  return size_;
}

bool reaper::contains(const watched& watch) const noexcept {
  const held_lock held = core_->lock();
  return watch.enrolled();
}

void reaper::add(watched& watch) {
  held_lock held = core_->lock();
  if (!core_->enroll(held, watch)) {
    const error why = core_->closed(held) ? error::stopped : error::too_many_timers;
    held.unlock();
    throw boost::system::system_error(why, "tickwheel: idle_reaper::watch");
  }
  const time_point now = core_->now(held);
  watch.born_ = watch.ranked_at_ = now;
  watch.last_read.reset(now);
  watch.last_write.reset(now);
  ++size_;
  current_.push_back(watch);
  by_activity_.insert(by_activity_.end(), watch);
  resume(held, watch, now);
  if (over_capacity()) schedule_chores(held, now, now);
}

void reaper::end(const held_lock& held, watched& watch, outcome how) noexcept {
  if (!watch.roster_hook::is_linked()) return;
  watch.roster_hook::unlink();
  watch.line_hook::unlink();
  if (!watch.evicted_) by_activity_.erase(by_activity_.iterator_to(watch));
  core_->withdraw(held, watch, how);
  if (--size_ == 0) core_->withdraw(held, *this, outcome::fired);
}

void reaper::remove(watched& watch) noexcept { end(core_->lock(), watch, outcome::aborted); }

void reaper::remove_all() noexcept {
  while (true) {
    held_lock held = core_->lock();
    if (size_ == 0) return;
    const boost::intrusive_ptr<watched> watch(&(current_.empty() ? outdated_ : current_).front());
    end(held, *watch, outcome::aborted);
    held.unlock();
    watch->release_work();
  }
}

void reaper::resume(const held_lock& held, watched& watch, time_point now) noexcept {
  const bool in_line = watch.line_hook::is_linked();
  time_point due = watch.next_event(!in_line).due;
  // A touch postpones the event that a watch is filed for, but it also revives one that is spent or
  // waiting in line, and tells nobody. That one cannot be due before the shortest limit has passed.
  const auto reported = [](std::uint32_t count) { return count != 0; };
  watch.looks_early_ =
      in_line || (!limits_.repeat && std::ranges::any_of(watch.in_a_row_, reported));
  if (watch.looks_early_) due = std::min(due, later_by(now, shortest_idle_limit(limits_)));
  core_->set(held, watch, due, now);
}

void reaper::schedule_chores(const held_lock& held, time_point when, time_point now) noexcept {
  if (enrolled() ? when >= chores_at_ : !core_->enroll(held, *this, false)) return;
  chores_at_ = when;
  core_->set(held, *this, when, now);
}

void reaper::ring(held_lock& held) {
  const time_point now = core_->now(held);
  chores_at_ = std::min({apply_limits(held, now), evict(held, now), clear_suspects(held, now),
                         admit_closes(held, now)});
  if (chores_at_ == never) {
    core_->withdraw(held, *this, outcome::fired);
  } else {
    core_->set(held, *this, chores_at_, now);
  }
}

time_point reaper::apply_limits(const held_lock& held, time_point now) noexcept {
  for (std::size_t done = 0; done < slice && !outdated_.empty(); ++done) {
    watched& watch = outdated_.front();
    current_.splice(current_.end(), outdated_, outdated_.begin());
    if (watch.stage_ == watched::stages::watching) resume(held, watch, now);
  }
  return outdated_.empty() ? never : now;
}

bool reaper::over_capacity() const noexcept {
  return limits_.max_connections != 0 && by_activity_.size() > limits_.max_connections;
}

// Touches do not keep the order up to date. The first watch is the longest idle once its rank is.
time_point reaper::evict(const held_lock& held, time_point now) noexcept {
  for (std::size_t done = 0; done < slice && over_capacity(); ++done) {
    watched& watch = *by_activity_.begin();
    by_activity_.erase(by_activity_.begin());
    if (const time_point active = watch.last_activity(idle_reason::all_idle);
        active > watch.ranked_at_) {
      watch.ranked_at_ = active;
      by_activity_.insert(watch);
    } else {
      watch.evicted_ = true;
      if (watch.stage_ == watched::stages::watching) resume(held, watch, now);
    }
  }
  return over_capacity() ? now : never;
}

bool reaper::stalled(const held_lock& held, const watched& watch, time_point now) const noexcept {
  const duration normal = core_->clock().tick() + 5ms;
  return core_->lag(held) > normal || (!watch.overdue && between(watch.expiry, now) > normal);
}

// After a stall, silence may only mean that nobody has looked. Asio's reactor reports 128 sockets a
// pass, so a round yields for enough passes to see every connection twice. Threads can race through
// those, so on the real clock it then sleeps for a tick: the system timer queues behind the
// sockets.
time_point reaper::clear_suspects(const held_lock& held, time_point now) noexcept {
  if (in_round_.empty() && !suspects_.empty()) {
    in_round_.swap(suspects_);
    passes_left_ = (size_ / 64) + 4;
  }
  if (in_round_.empty()) {
    passes_left_ = 0;
  } else if (passes_left_ != 0) {
    --passes_left_;
    round_ends_ = core_->clock().is_virtual() ? now : later_by(now, core_->clock().tick());
  } else if (now >= round_ends_) {
    cleared_.splice(cleared_.end(), in_round_);
  }
  for (std::size_t done = 0; done < slice && !cleared_.empty(); ++done) {
    watched& watch = cleared_.front();
    cleared_.pop_front();
    watch.stage_ = watched::stages::watching;
    watch.confirmed_ = watch.next_event(true).due <= now;
    resume(held, watch, now);
  }
  if (!cleared_.empty() || passes_left_ != 0) return now;
  if (!in_round_.empty()) return round_ends_;
  return suspects_.empty() ? never : now;
}

duration reaper::close_interval() const noexcept {
  const std::size_t rate = std::min<std::size_t>(limits_.max_closes_per_second, 1'000'000'000);
  return rate == 0 ? 0s : duration((1'000'000'000 + rate - 1) / rate);
}

time_point reaper::admit_closes(const held_lock& held, time_point now) noexcept {
  // Waking on ticks must not lower the rate, and a pause must not save up for a burst.
  if (between(next_close_, now) > core_->clock().tick() * 2) next_close_ = now;
  for (std::size_t done = 0; done < slice && !closing_.empty() && next_close_ <= now; ++done) {
    watched& watch = closing_.front();
    closing_.pop_front();
    if (const auto [due, event] = watch.next_event(true); due <= now) {
      watch.may_close_ = true;
      next_close_ = later_by(next_close_, close_interval());
    }
    if (watch.stage_ == watched::stages::watching) resume(held, watch, now);
  }
  return closing_.empty() ? never : next_close_;
}

}  // namespace tickwheel::detail
