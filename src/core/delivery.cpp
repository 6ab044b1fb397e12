// Asio keeps an exception that escapes a nested dispatch until the outer handler returns, and
// merges it with the next. A coroutine ends in that way, and a strand is entered in that way. So
// each such wait gets a drain to itself, and a round has as many drains as it expects to need.

#include <tickwheel/detail/core/delivery.hpp>

#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {
namespace {

/// Entries that are visited, or drains that are posted, before other threads may have the lock.
constexpr std::size_t chunk = 256;

}  // namespace

// Returns how long the loop has kept us waiting.
duration delivery::watch_for_stall(time_point now, time_point wanted_at) noexcept {
  const time_point since = std::max(worked_until_, std::min(wanted_at, core_.ticks_.wanted_at()));
  const duration waited = between(since, now);
  if (waited > load_.stall_threshold()) catch_up_.note_stall(now, waited);
  return waited;
}

void delivery::begin_slice(time_point now, bool after_full_pass) noexcept {
  const std::thread::id self = std::this_thread::get_id();
  const std::thread::id before = std::exchange(latest_thread_, self);
  if (before != self && before != std::thread::id()) load_.note_shared();
  slice_.begin(now, load_.slice());
  horizon_ = core_.clock_.tick_at(now);
  worked_until_ = now;
  drains_used_ = 0;
  probe_times_pass_ = after_full_pass && !core_.rounds_.probe_queued();
  if (catch_up_.note_pass(now)) core_.schedule_.release_parked();
}

void delivery::read_clock() noexcept {
  const time_point now = core_.schedule_.read_clock();
  if (now - worked_until_ > load_meter::shortest_slice) watch_for_stall(now, worked_until_);
  worked_until_ = now;
  slice_.note_time(now);
}

void delivery::spend(std::size_t steps) noexcept {
  if (slice_.spend(steps)) read_clock();
}

bool delivery::spend(held_lock& held, std::size_t steps) noexcept {
  held.mutex()->let_others_in();
  spend(steps);
  return !slice_.over();
}

bool delivery::wake(bool time_came) noexcept {
  const held_lock held = core_.lock();
  if (core_.closed_) return false;
  const time_point now = core_.schedule_.read_clock();
  const duration waited = watch_for_stall(now, never);
  // A handler that was posted in mid-pass has not waited for a whole one, but the system timer has.
  if (time_came || core_.clock_.is_virtual()) {
    if (worked_until_ <= core_.ticks_.wanted_at()) load_.note_pass(waited);
    catch_up_.note_wakeup(core_.ticks_.wanted_at(), load_.stall_threshold());
  }
  if (time_came) {
    core_.counters_.wakeups.add();
    if (!core_.ticks_.sleeps_for_wheel()) catch_up_.note_sleep();
  }
  if (!core_.rounds_.begin_inline(now)) return false;
  // The reactor is next in the queue, and what it finds goes behind this round's probe.
  begin_slice(now, false);
  return true;
}

void delivery::tick() {
  const held_lock held = core_.lock();
  if (core_.closed_) return;
  wake_up& ticks = core_.ticks_;
  const time_point now = core_.schedule_.now();
  horizon_ = core_.clock_.tick_at(now);
  collect(chunk);
  if (work_left()) core_.rounds_.request(now);
  if (catch_up_.wants_sleep()) {
    ticks.sleep_briefly(now);
    core_.counters_.rearms.add();
  } else if (wheel_behind_) {
    ticks.fall_behind();
  } else if (ticks.sleep_until(core_.schedule_.slots().next_event())) {
    core_.counters_.rearms.add();
  }
}

void delivery::collect(std::size_t budget) noexcept {
  const wheel& slots = core_.schedule_.slots();
  const std::uint64_t before = slots.moves();
  wheel_behind_ = !core_.schedule_.collect(horizon_, budget);
  if (!wheel_behind_) core_.ticks_.caught_up(core_.schedule_.now());
  if (slots.moves() == before) return;
  core_.counters_.cascade_moves.set(slots.moves());
  spend(static_cast<std::size_t>(slots.moves() - before));
}

void delivery::drain(held_lock held) {
  rounds& drains = core_.rounds_;
  if (drains.enter_drain()) {
    const time_point now = core_.schedule_.read_clock();
    watch_for_stall(now, drains.posted_at());
    drains.begin(now);
    begin_slice(now, true);
  }
  scope_exit if_a_handler_throws([&] {
    if (!held) held.lock();
    drains.leave_drain();
    if (!drains.any_queued() && work_left()) drains.post(core_.schedule_.read_clock());
    core_.settle_soon();
  });
  step next = step::go_on;
  for (bool first = true; next == step::go_on && !slice_.over() && !core_.closed_;) {
    timer_entry* const entry = core_.schedule_.first_due();
    next = entry == nullptr ? refill(held) : deliver(held, *entry, first);
    if (entry == nullptr && next == step::end_round && first && await_backlog(held))
      next = step::go_on;
  }
  if_a_handler_throws.dismiss();
  if (next == step::end_round) slice_.end();
  drains.leave_drain();
  if (drains.any_queued()) return;
  if (work_left()) drains.keep_probe_queued();
  post_round(held);
  core_.settle(held);
}

// A queue's consumer on another thread is about to ask for its next value. If this drain did not
// wait for that, the round's drains would all be used up meanwhile, for one value in each pass.
bool delivery::await_backlog(held_lock& held) noexcept {
  if (backlog_upcalls_ == 0 || !core_.rounds_.any_queued()) return false;
  const time_point give_up = std::chrono::steady_clock::now() + load_meter::shortest_slice;
  while (backlog_upcalls_ != 0 && core_.schedule_.first_due() == nullptr &&
         std::chrono::steady_clock::now() < give_up) {
    held.unlock();
    std::this_thread::yield();
    held.lock();
  }
  return core_.schedule_.first_due() != nullptr;
}

delivery::step delivery::refill(held_lock& held) noexcept {
  if (horizon_ < core_.ticks_.tick()) return step::end_round;
  if (wheel_behind_) {
    // A cascade that is ahead of time must not make timers late that come due meanwhile.
    if (slice_.used() > load_meter::shortest_slice + (load_.pass() / 2) &&
        !core_.schedule_.slots().has_due(horizon_)) {
      return step::end_round;
    }
    held.mutex()->let_others_in();
  }
  collect(slice_.chunk());
  return wheel_behind_ || core_.schedule_.first_due() != nullptr ? step::go_on : step::end_round;
}

delivery::step delivery::deliver(held_lock& held, timer_entry& entry, bool& first) {
  schedule& entries = core_.schedule_;
  refresh(entry);
  if (entry.expiry > entries.now()) {
    entries.file(entry);
    spend(1);
    return step::go_on;
  }
  const bool is_alarm = entry.kind == entry_kind::alarm;
  wait_op* const op = is_alarm ? nullptr : entries.next_wait(entry);
  if (!is_alarm && op == nullptr) return step::go_on;
  if (core_.rounds_.must_skip(entry.skips_round)) {
    entry.held_back = true;
    return step::end_round;
  }
  const bool alone = entry.unbatched();
  if (!std::exchange(first, false) && alone) {
    ++drains_used_;
    return step::end_drain;
  }

  if (is_alarm) {
    entries.file_without_deadline(entry);
  } else if (entry.kind == entry_kind::gate &&
             !static_cast<gate_entry&>(entry).promise(entries.now())) {
    entries.file(entry);
    spend(chunk);
    return step::go_on;
  } else {
    entries.take_wait(entry, *op);
  }
  if (!core_.rounds_.probe_queued() && work_left()) core_.rounds_.keep_probe_queued();
  const std::size_t backlog = entry.has_backlog ? 1 : 0;
  backlog_upcalls_ += backlog;
  const scope_exit afterwards([&] {
    if (!held) held.lock();
    backlog_upcalls_ -= backlog;
  });
  const bool stopped = is_alarm ? !core_.ring(held, static_cast<alarm&>(entry), !alone)
                                : !core_.deliver(held, *op, !alone);
  spend(1);
  if (!stopped) return step::go_on;
  ++drains_used_;
  return step::end_drain;
}

bool delivery::work_left() const noexcept {
  return core_.schedule_.first_due() != nullptr || wheel_behind_ || catch_up_.wants_pass();
}

void delivery::post_round(held_lock& held) {
  schedule& entries = core_.schedule_;
  rounds& drains = core_.rounds_;
  if (core_.closed_ || !work_left()) return;
  const timer_entry* const front = entries.first_due();
  const bool blocked = front != nullptr && drains.must_skip(front->skips_round);
  const bool unbatched = drains_used_ != 0 || (front != nullptr && front->unbatched());
  // A queue does not say how many values are due, so go by what the latest round got through.
  const bool ran_out =
      ((front != nullptr && front->has_backlog) || backlog_upcalls_ != 0) && !slice_.over();
  const std::size_t guess = ran_out ? 8 * std::max<std::size_t>(drains_used_, 32) : drains_used_;
  const auto most = static_cast<std::size_t>(load_.slice() / time_slice::nominal_step);

  // Count what is due, and get it out of the wheel, lest an entry that stays due starve it.
  const bool collects = blocked || unbatched || (front != nullptr && front->has_backlog);
  for (std::size_t visited = 0;
       collects && wheel_behind_ && visited < most && entries.slots().has_due(horizon_);
       visited += chunk) {
    collect(chunk);
    held.mutex()->let_others_in();
  }
  if (drains.any_queued()) return;
  drains.post(entries.now());
  const std::size_t due = std::min<std::size_t>(entries.due_waits(), core_.admission_.pending());
  const std::size_t count = unbatched ? std::min(most, due + guess) : 1;
  for (std::size_t posted = 1; posted < count && !core_.closed_; ++posted) {
    drains.extend();
    if (posted % chunk != 0) continue;
    held.mutex()->let_others_in();
    read_clock();
  }
}

void delivery::probe() {
  held_lock held = core_.lock();
  core_.rounds_.enter_probe();
  const duration waited = watch_for_stall(core_.schedule_.read_clock(), worked_until_);
  // If this was only part of a pass, it says something only if it was long.
  if (std::exchange(probe_times_pass_, false) || waited > load_meter::shortest_slice)
    load_.note_pass(waited);
  if (!core_.rounds_.any_queued()) post_round(held);
}

bool delivery::io_seen(const held_lock& /*held*/, time_point deadline) const noexcept {
  return catch_up_.seen(deadline, core_.schedule_.now());
}

void delivery::await_io(const held_lock& /*held*/, timer_entry& entry) noexcept {
  const time_point now = core_.schedule_.now();
  entry.expiry = std::min(entry.expiry, now);
  core_.schedule_.park(entry);
  if (catch_up_.begin(now, core_.admission_.pending()) && catch_up_.wants_sleep()) {
    core_.ticks_.wake(now);
  }
}

}  // namespace tickwheel::detail
