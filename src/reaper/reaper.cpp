// What concerns all of a reaper's watches: limits, eviction, and the cap on closes.

#include <tickwheel/detail/reaper/reaper.hpp>

#include <tickwheel/detail/core/slice.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/error.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

using namespace std::chrono_literals;

/// Watches that a chore visits before other threads may have the lock.
constexpr std::size_t batch_size = 64;

/// Closes that came due while the loop was busy go together, but a stall saves up no more than
/// this.
constexpr duration most_saved_up = 100ms;

/// With no idle limit, eviction and a later `set_limits` still need to know who is active.
constexpr duration sample_interval_without_limit = 1s;

duration shortest_idle_limit(const reaper_limits& limits) noexcept {
  duration shortest = duration::max();
  for (const duration limit : {limits.reader_idle, limits.writer_idle, limits.all_idle}) {
    if (limit != 0s) shortest = std::min(shortest, limit);
  }
  return shortest;
}

void drop_margins(activity& stamps, const wheel_clock& clock) noexcept {
  stamps.last_read.drop_margin(clock);
  stamps.last_write.drop_margin(clock);
}

}  // namespace

boost::intrusive_ptr<reaper> reaper::create(engine& core, const reaper_limits& limits,
                                            call_site made_at) {
  boost::intrusive_ptr<reaper> made(new reaper(core, made_at), false);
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
  const duration shortest = shortest_idle_limit(limits);
  sample_interval_.store(
      shortest == duration::max() ? sample_interval_without_limit : (shortest / 8) + 1ns,
      std::memory_order_relaxed);
  // Eviction compares touches with each other, which takes the precise clock.
  margin_.store(limits.max_connections != 0 ? 0s : core_->clock().coarse_margin(shortest),
                std::memory_order_relaxed);
  outdated_.splice(outdated_.end(), current_);
  const time_point now = core_->now(held);
  next_close_ = std::min(next_close_, later_by(now, close_interval()));
  if (size_ != 0) schedule_chores(held, now, now);
}

void reaper::set_background(bool background) noexcept {
  const held_lock held = core_->lock();
  if (std::exchange(in_background_, background) == background) return;
  core_->set_background(held, *this, background);
  for (auto* const watches : {&current_, &outdated_}) {
    for (watched& each : *watches) core_->set_background(held, each, background);
  }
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

void reaper::add(watched& watch, activity& stamps, const idle_history& past) {
  held_lock held = core_->lock();
  if (!core_->enroll(held, watch)) {
    const error why = core_->closed(held) ? error::stopped : error::too_many_timers;
    held.unlock();
    throw system_error(why, "tickwheel: idle_reaper::watch");
  }
  if (in_background_) core_->set_background(held, watch, true);
  const time_point now = core_->now(held);
  watch.born_ = watch.added_at_ = now;
  stamps.last_read.reset(now);
  stamps.last_write.reset(now);
  watch.activity_ = &stamps;
  if (past.born_ != never) restore(watch, past);
  ++size_;
  ++unranked_;
  current_.push_back(watch);
  rank(watch);
  resume(held, watch, now);
  if (over_capacity()) schedule_chores(held, now, now);
}

void reaper::rank(watched& watch) noexcept {
  if (limits_.max_connections == 0 || std::exchange(watch.ranked_, true)) return;
  --unranked_;
  watch.ranked_at_ = watch.last_activity(idle_reason::reader_idle);
  by_activity_.insert(by_activity_.end(), watch);
}

idle_history reaper::history_of(const watched& watch) const noexcept {
  const held_lock held = core_->lock();
  idle_history past;
  past.taken_ = clock_reading(*core_);
  past.born_ = watch.born_;
  // A stamp may be ahead, by a margin that suits only this reaper's limits.
  past.last_read_ = std::min(watch.last_activity(idle_reason::reader_idle), past.taken_.now());
  past.last_write_ = std::min(watch.last_activity(idle_reason::writer_idle), past.taken_.now());
  past.reported_at_ = watch.reported_at_;
  past.in_a_row_ = watch.in_a_row_;
  return past;
}

void reaper::restore(watched& watch, const idle_history& past) const noexcept {
  const duration shift = past.taken_.shift_to(*core_);
  watch.born_ = later_by(past.born_, shift);
  watch.activity_->last_read.reset(later_by(past.last_read_, shift));
  watch.activity_->last_write.reset(later_by(past.last_write_, shift));
  watch.in_a_row_ = past.in_a_row_;
  for (std::size_t i = 0; i < past.reported_at_.size(); ++i) {
    watch.reported_at_[i] =
        past.in_a_row_[i] == 0 ? watch.born_ : later_by(past.reported_at_[i], shift);
  }
}

void reaper::move_stamps(watched& watch, activity& to) noexcept {
  const held_lock held = core_->lock();
  to.last_read.reset(watch.activity_->last_read.get());
  to.last_write.reset(watch.activity_->last_write.get());
  watch.activity_ = &to;
}

std::shared_ptr<stream_activity> reaper::share_with_stream(watched& watch) {
  auto fresh = std::make_shared<stream_activity>();
  fresh->owner = this;
  const held_lock held = core_->lock();
  if (!watch.enrolled()) return nullptr;
  if (!watch.from_stream_) {
    fresh->last_read.reset(watch.born_);
    fresh->last_write.reset(watch.born_);
    watch.from_stream_ = std::move(fresh);
  }
  return watch.from_stream_;
}

void reaper::end(const held_lock& held, watched& watch, outcome how) noexcept {
  if (watch.from_stream_) watch.from_stream_->ended.store(true, std::memory_order_relaxed);
  watch.roster_hook::unlink();
  watch.leave_line();
  if (!watch.ranked_) {
    --unranked_;
  } else if (!watch.evicted_) {
    by_activity_.erase(by_activity_.iterator_to(watch));
  }
  core_->withdraw(held, watch, how);
  if (--size_ == 0) core_->withdraw(held, *this, outcome::fired);
}

void reaper::remove(watched& watch) noexcept {
  held_lock held = core_->lock();
  watch.finish(held);
}

std::size_t reaper::remove_all() noexcept {
  // A callback may own the `idle_reaper`.
  const boost::intrusive_ptr<reaper> keep(this);
  for (std::size_t removed = 0;; ++removed) {
    held_lock held = core_->lock();
    if (size_ == 0) return removed;
    const boost::intrusive_ptr<watched> watch(&(current_.empty() ? outdated_ : current_).front());
    watch->finish(held);
  }
}

void reaper::resume(const held_lock& held, watched& watch, time_point now) noexcept {
  if (watch.visiting_) return;
  time_point due = watch.next_event(watch.events_in_line()).due;
  // A touch postpones the event that a watch is filed for, but it also revives one that is spent or
  // waiting in line, and tells nobody. That one cannot be due before the shortest limit has passed.
  const auto reported = [](std::uint32_t count) { return count != 0; };
  watch.looks_early_ =
      watch.in_line() ||
      (!limits_.repeat && std::any_of(watch.in_a_row_.begin(), watch.in_a_row_.end(), reported));
  if (watch.looks_early_) due = std::min(due, later_by(now, shortest_idle_limit(limits_)));
  core_->set(held, watch, due, now);
}

void reaper::schedule_chores(const held_lock& held, time_point when, time_point now) noexcept {
  if (enrolled() ? when >= chores_at_ : !core_->enroll(held, *this, false)) return;
  core_->set_background(held, *this, in_background_);
  chores_at_ = when;
  core_->set(held, *this, when, now);
}

void reaper::join_line(const held_lock& held, watched& watch, time_point now) noexcept {
  // A pause must not save up for a burst, but waking on ticks must not lower the rate.
  if (closing_.empty() && between(next_close_, now) > core_->clock().tick() * 2) next_close_ = now;
  closing_.push_back(watch);
  schedule_chores(held, next_close_, now);
}

void reaper::ring(held_lock& held, time_point /*passed*/) {
  // No other thread sets this alarm while it rings.
  chores_at_ = time_point::min();
  slice chores(*core_, held, chores_queued_at_);
  for (;; held.mutex()->let_others_in()) {
    // The last watch may have ended while the lock was released.
    if (!enrolled()) return;
    const time_point now = core_->now(held);
    const time_point again_at =
        std::min({apply_limits(held, now), evict(held, now), admit_closes(held, now)});
    if (again_at == never) return core_->withdraw(held, *this, outcome::fired);
    if (again_at > now) return core_->set(held, *this, chores_at_ = again_at, now);
    if (!chores.goes_on(held)) return chores.queue_again(held, *this);
  }
}

time_point reaper::apply_limits(const held_lock& held, time_point now) noexcept {
  for (std::size_t done = 0; done < batch_size && !outdated_.empty(); ++done) {
    watched& watch = outdated_.front();
    current_.splice(current_.end(), outdated_, outdated_.begin());
    drop_margins(*watch.activity_, core_->clock());
    if (watch.from_stream_) drop_margins(*watch.from_stream_, core_->clock());
    rank(watch);
    resume(held, watch, now);
  }
  return outdated_.empty() ? never : now;
}

bool reaper::over_capacity() const noexcept {
  return limits_.max_connections != 0 && by_activity_.size() + unranked_ > limits_.max_connections;
}

// Only reads count, since our own heartbeats say nothing about the peer. Touches do not keep the
// order up to date, so the first watch is the longest silent only once its rank is. If even that
// one has been heard since the cap was passed, all have, and any will do.
time_point reaper::evict(const held_lock& held, time_point now) noexcept {
  over_capacity_since_ = std::min(over_capacity_since_, now);
  for (std::size_t done = 0; done < batch_size && over_capacity() && unranked_ == 0; ++done) {
    watched& watch = *by_activity_.begin();
    by_activity_.erase(by_activity_.begin());
    const time_point active = watch.last_activity(idle_reason::reader_idle);
    if (active > watch.ranked_at_ && watch.ranked_at_ < over_capacity_since_) {
      watch.ranked_at_ = active;
      by_activity_.insert(by_activity_.end(), watch);
    } else {
      watch.evicted_ = true;
      resume(held, watch, now);
    }
  }
  if (over_capacity()) return now;
  return over_capacity_since_ = never;
}

duration reaper::close_interval() const noexcept {
  const std::size_t rate = std::min<std::size_t>(limits_.max_closes_per_second, 1'000'000'000);
  return rate == 0 ? 0s : duration((1'000'000'000 + rate - 1) / rate);
}

time_point reaper::admit_closes(const held_lock& held, time_point now) noexcept {
  const duration saved = most_saved_up + (core_->clock().tick() * 2);
  if (!closing_.empty()) next_close_ = std::max(next_close_, later_by(now, -saved));
  for (std::size_t done = 0; done < batch_size && !closing_.empty() && next_close_ <= now; ++done) {
    watched& watch = closing_.front();
    watch.leave_line();
    if (watch.next_event(watched::events::all).due <= now) {
      watch.may_close_ = true;
      next_close_ = later_by(next_close_, close_interval());
    }
    resume(held, watch, now);
  }
  return closing_.empty() ? never : next_close_;
}

}  // namespace tickwheel::detail
