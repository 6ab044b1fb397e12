#include <tickwheel/detail/core/wake_up.hpp>

#include <new>

namespace tickwheel::detail {

// The next poll is right behind the tick in Asio's queue, so another thread may be starting it now.
// A timer that misses that poll loses a whole pass.
//
// The reactor looks at its timers only if the kernel's has expired, and setting that takes about as
// long as the poll does. So on a busy loop a spare timer expires early in each pass. The next tick
// then finds the kernel's timer expired already, and only has to add its own to Asio's heap.
void wake_up::set_for_next_poll(const tick_state::tick& current, time_point now) noexcept {
  if (state_.resumed() || clock_.is_virtual() || !loop_.has_reactor()) return;
  perform(state_.resume(now, now));
  try {
    if (current.spare_at != never) loop_.set_spare_timer(current.spare_at);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): that costs a pass at most.
  }
}

void wake_up::change_timer(tick_state::action what) noexcept {
  if (what == tick_state::action::cancel_timer) {
    const bool is_virtual = clock_.is_virtual();
    what = state_.cancel_returned(is_virtual ? virtual_timer_set_ : loop_.cancel_timer());
    if (is_virtual) what = state_.cancel_completed();
  }
  try {
    if (what == tick_state::action::set_timer) set_timer();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): `tidy_up` tries again.
  }
}

void wake_up::set_timer() {
  horizon_ = set_for_ = state_.wanted_at();
  if (clock_.is_virtual()) {
    virtual_timer_set_ = true;
    expire_virtual_timer();
  } else {
    try {
      loop_.set_timer(set_for_);
    } catch (...) {
      request_tidy_up();
      throw;
    }
    counts_.rearms.add();
  }
  state_.timer_set();
}

// What a posted tick delivers is queued behind the I/O of the next poll, as with the system timer.
bool wake_up::expire_virtual_timer() noexcept {
  const time_point now = clock_.now();
  if (!virtual_timer_set_ || now < set_for_) return false;
  virtual_timer_set_ = false;
  horizon_ = now;
  loop_.post_tick();
  return true;
}

}  // namespace tickwheel::detail
