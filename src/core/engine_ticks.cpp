// Filing entries in the wheel, and the tick that takes them out.
//
// There is one chain of ticks: it is off, awake (a tick is queued) or asleep on the system timer.
// Only the tick sets that timer. Whoever needs it earlier interrupts it, which cannot fail.

#include <tickwheel/detail/core/engine.hpp>

#include <algorithm>
#include <stdexcept>

namespace tickwheel::detail {
namespace {

/// Entries that one tick may expire or cascade before I/O gets a turn.
constexpr std::size_t tick_budget = 256;

}  // namespace

tick_t engine::tick_of(const timer_entry& entry) const noexcept {
  if (entry.expiry >= clock_.end_of_time()) return no_tick;
  return entry.overdue ? clock_.tick_at(entry.expiry) : clock_.tick_for(entry.expiry);
}

void engine::file(timer_entry& entry) noexcept {
  refresh(entry);
  file(entry, entry.expiry <= clock_.not_before_now() && entry.expiry <= read_clock());
}

void engine::file(timer_entry& entry, bool overdue) noexcept {
  entry.overdue = overdue;
  if (entry.place == timer_entry::places::wheel && !overdue &&
      (flush_coming(entry) || may_stay(entry)))
    return;
  refile(entry, overdue);
}

// A staged entry may be in too late a slot, so then the wheel cannot tell what it would skip.
bool engine::skip_to(tick_t tick) noexcept {
  return staged_entries_.empty() && wheel_.skip_to(tick);
}

void engine::refile(timer_entry& entry, bool overdue) noexcept {
  unfile(entry);
  resume_at_ = nullptr;
  // An overdue entry goes straight to delivery, unless earlier ticks are still in the wheel.
  if (closed_ || (overdue && skip_to(clock_.tick_at(seen_now_)))) {
    make_due(entry);
    request_drains(1);
    return;
  }
  entry.place = timer_entry::places::wheel;
  const tick_t deadline = tick_of(entry);
  tick_t needed = wheel_.insert(entry, deadline);
  if (needed >= wake_tick_) [[likely]] {
    return;
  }
  // The wheel has stood still while the service slept. Measured from today, the entry may belong
  // on a lower level.
  const tick_t now = clock_.tick_at(read_clock());
  wheel_.erase(entry);
  skip_to(now);
  needed = wheel_.insert(entry, deadline);
  if (needed >= wake_tick_) return;
  if (clock_.is_virtual() && needed > now) {
    wake_tick_ = needed;
  } else {
    wake();
  }
}

void engine::make_due(timer_entry& entry) noexcept {
  entry.place = timer_entry::places::due;
  entry.settled_before = static_cast<std::uint32_t>(queued_);
  due_.push_back(entry);
  ++due_count_;
}

void engine::wake() noexcept {
  if (ticker_ == ticker::asleep) loop_.interrupt();
  if (ticker_ == ticker::off) loop_.post_tick();
  ticker_ = ticker::awake;
  wake_tick_ = 0;
}

void engine::tick(bool time_came) {
  const held_lock held = lock();
  if (closed_) return;
  flush_staged();
  const time_point now = read_clock();
  if (time_came) counters_.wakeups.add();
  if (const tick_t next = wheel_.next_event(); next <= clock_.tick_at(now)) {
    lag_ = std::max(catching_up_ ? lag_ : duration(), now - clock_.start_of(next));
  }
  ticker_ = ticker::off;

  const bool finished = wheel_.advance(
      clock_.tick_at(now), tick_budget,
      [this](wheel_node& node) {
        auto& entry = static_cast<timer_entry&>(node);
        refresh(entry);
        return tick_of(entry);
      },
      [this](wheel_node& node) {
        auto& entry = static_cast<timer_entry&>(node);
        if (entry.waits != nullptr) platform::prefetch(entry.waits);
        make_due(entry);
      });
  counters_.cascade_moves.set(wheel_.moves());
  if (due_count_ != 0) request_drains(1);
  catching_up_ = !finished;
  if (catching_up_) {
    wake();
    return;
  }

  wake_tick_ = wheel_.next_event();
  if (wake_tick_ == no_tick || clock_.is_virtual()) return;
  try {
    loop_.sleep_until(clock_.start_of(wake_tick_));
  } catch (...) {
    wake();
    throw;
  }
  ticker_ = ticker::asleep;
  counters_.rearms.add();
}

void engine::require_virtual_time() const {
  if (clock_.is_virtual()) return;
  throw std::logic_error(
      "tickwheel: the real clock cannot be advanced; make the service with "
      "wheel_options::virtual_time before the first timer");
}

void engine::advance_to(time_point when) noexcept {
  clock_.advance_to(when);
  if (closed_ || ticker_ == ticker::awake || clock_.tick_at(read_clock()) < wake_tick_) return;
  counters_.wakeups.add();
  wake();
}

void engine::advance(duration step) {
  require_virtual_time();
  const held_lock held = lock();
  advance_to(later_by(clock_.now(), step));
}

bool engine::advance_to_next_event() {
  require_virtual_time();
  const held_lock held = lock();
  flush_staged();
  const tick_t next = wheel_.next_event();
  // Virtual time stops short of the last tick.
  if (next >= clock_.last_tick()) return false;
  advance_to(clock_.start_of(next));
  return true;
}

}  // namespace tickwheel::detail
