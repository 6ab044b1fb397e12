// The engine's life: options, references, virtual time, going quiet, and shutdown.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/fingerprint.hpp>
#include <tickwheel/detail/support/require.hpp>

#include <stdexcept>

namespace tickwheel::detail {

using namespace std::chrono_literals;

template <>
void library_built_from_these_headers<fingerprint, sizeof(engine)>() noexcept {}

engine::reference engine::create(const wheel_options& options, event_loop& loop) {
  require(options.tick >= 1us && options.tick <= 24h, "wheel_options::tick", options.tick,
          "from 1 us to 24 h");
  require(options.slots >= 2 && options.slots <= 65536, "wheel_options::slots", options.slots,
          "from 2 to 65536");
  require_limit("wheel_options::late_warning", options.late_warning);
  watch_default_logger();
  return reference(new engine(options, loop));
}

engine::engine(const wheel_options& options, event_loop& loop)
    : mutex_(!options.single_threaded),
      loop_(loop),
      admission_(options.max_pending, counters_, loop),
      ticks_(clock_, loop),
      rounds_(loop),
      options_(options),
      clock_(options.tick, options.virtual_time),
      warnings_(options.late_warning),
      schedule_(clock_, options.slots, ticks_, rounds_),
      delivery_(*this, options.virtual_time) {}

void engine::release(held_lock& held) noexcept {
  if (--references_ != 0) return;
  held.unlock();
  delete this;
}

void engine::releaser::operator()(engine* self) const noexcept {
  held_lock held = self->lock();
  self->release(held);
}

wheel_stats engine::stats() noexcept {
  // Without the lock the counters are still safe to read, just not as one snapshot.
  if (options_.single_threaded) return counters_.snapshot();
  const held_lock held = lock();
  return counters_.snapshot();
}

void engine::require_virtual_time() const {
  if (clock_.is_virtual()) return;
  throw std::logic_error(
      "tickwheel: the real clock cannot be advanced; make the service with "
      "wheel_options::virtual_time before the first timer");
}

void engine::advance_to(time_point when) noexcept {
  clock_.advance_to(when);
  if (!closed_ && ticks_.wake_if_time_came(schedule_.read_clock())) counters_.wakeups.add();
}

void engine::advance(duration step) {
  require_virtual_time();
  const held_lock held = lock();
  advance_to(later_by(clock_.now(), step));
}

bool engine::advance_to_next_event(time_point end) {
  require_virtual_time();
  const held_lock held = lock();
  schedule_.flush();
  const tick_t next = schedule_.slots().next_event();
  // Virtual time stops short of the last tick.
  if (next >= clock_.last_tick() || clock_.start_of(next) > end) return false;
  advance_to(clock_.start_of(next));
  return true;
}

// Leaves it to a handler, by when the next wait is often here and there is nothing to do.
void engine::settle_soon() noexcept {
  if (warnings_.has_news() || admission_.holds_needless_work() ||
      (ticks_.sleeps_for_wheel() && schedule_.slots().idle())) {
    request_abort_drain();
  }
}

// Stops the system timer and lets `run()` return, if nothing needs them. May release the lock.
void engine::settle(held_lock& held) noexcept {
  if (closed_) return;
  if (ticks_.sleeps_for_wheel() && schedule_.slots().idle()) ticks_.wake(schedule_.read_clock());
  if (admission_.holds_needless_work()) admission_.release_work();
  if (!warnings_.has_news()) return;
  const warnings::report news = warnings_.take(schedule_.read_clock());
  held.unlock();
  news.log(options_);
}

// Every entry counts as due meanwhile, so a dying handler can still cancel, move or destroy any.
void engine::shut_down() noexcept {
  held_lock held = lock();
  schedule_.close();
  rounds_.close();
  closed_ = true;
  while (!aborted_.empty() || schedule_.first_due() != nullptr) {
    if (!aborted_.empty()) {
      complete(held, aborted_.pop(), outcome::abandoned);
    } else if (timer_entry& entry = *schedule_.first_due(); entry.kind == entry_kind::alarm) {
      auto& victim = static_cast<alarm&>(entry);
      intrusive_ptr_add_ref(&victim);
      withdraw(held, victim, outcome::aborted);
      victim.abandon(held);
      if (held) held.unlock();
      intrusive_ptr_release(&victim);
      held.lock();
    } else {
      abort_each(entry, all_waits);
    }
  }
  admission_.release_work();
}

}  // namespace tickwheel::detail
