#include <tickwheel/detail/lag/lag_probe.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>

namespace tickwheel::detail {

lag_probe::owner lag_probe::start(engine& core, duration period, call_site made_at) {
  require_positive("the lag_monitor's period", period);
  owner probe(new lag_probe(core, period, made_at));
  core.lag().add(probe->gauge_);
  const held_lock held = core.lock();
  if (core.enroll(held, *probe, false)) {
    core.set_background(held, *probe, true);
    probe->set_next(held, core.now(held));
  }
  return probe;
}

void lag_probe::stopper::operator()(lag_probe* self) const noexcept {
  engine& core = *self->core_;
  core.lag().remove(self->gauge_);
  core.withdraw(core.lock(), *self, outcome::fired);
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): that released the engine's reference only.
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDelete): the caller still had its reference.
  intrusive_ptr_release(self);
}

void lag_probe::ring(held_lock& held, time_point /*passed*/) {
  const time_point now = core_->now(held);
  std::shift_right(latest_.begin(), latest_.end(), 1);
  latest_.front() = between(expiry, now);
  set_next(held, now);
}

void lag_probe::set_next(const held_lock& held, time_point now) noexcept {
  const wheel_clock& clock = core_->clock();
  time_point due = later_by(now, period_);
  // Rounding up to a tick is no lag.
  if (clock.is_far(period_)) due = clock.time_of(clock.deadline_tick(due));
  gauge_.publish(*std::max_element(latest_.begin(), latest_.end()), due);
  core_->set(held, *this, due, now);
}

origin_id lag_probe::source(origin_table& origins) const noexcept {
  return origins.id_of({.kind = tool::lag_monitor, .made_at = made_at_});
}

}  // namespace tickwheel::detail
