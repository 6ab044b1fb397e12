// Virtual time: the engines that share a clock, moving it, and what a jump would reach.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/virtual_clock.hpp>

#include <algorithm>
#include <stdexcept>

namespace tickwheel {

// On a whole second, so that whole seconds and ticks are exact.
virtual_clock::virtual_clock() noexcept
    : now_(std::chrono::steady_clock::now()),
      wall_shift_(std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now())
                      .time_since_epoch() -
                  now().time_since_epoch()) {}

namespace detail {

virtual_clock& engine::virtual_time() const {
  if (virtual_clock_) return *virtual_clock_;
  throw std::logic_error(
      "tickwheel: the real clock cannot be advanced or stepped; make the service with "
      "wheel_options::virtual_time before the first timer");
}

std::shared_ptr<time_holds> engine::holds() const noexcept {
  if (!virtual_clock_) return nullptr;
  return {virtual_clock_, &virtual_clock_->holds_};
}

void engine::join_virtual_clock() {
  if (!virtual_clock_) return;
  virtual_clock& shared = *virtual_clock_;
  const std::lock_guard all(shared.mutex_);
  const std::size_t count = shared.engines_.size() + 1;
  auto larger = make_heap_array<engine*>(count);
  *std::copy(shared.engines_.begin(), shared.engines_.end(), larger.get()) = this;
  shared.storage_ = std::move(larger);
  shared.engines_ = {shared.storage_.get(), count};
  wall_.step(shared.wall_shift_);
}

void engine::leave_virtual_clock() noexcept {
  if (!virtual_clock_) return;
  const std::lock_guard all(virtual_clock_->mutex_);
  std::span<engine*>& engines = virtual_clock_->engines_;
  engines = {engines.begin(), std::remove(engines.begin(), engines.end(), this)};
}

void engine::advance(duration step) {
  virtual_clock& shared = virtual_time();
  const std::lock_guard all(shared.mutex_);
  // Virtual time stops short of each wheel's last tick.
  time_point end = clock_.end_of_time();
  for (const engine* const each : shared.engines_) end = std::min(end, each->clock_.end_of_time());
  const time_point now = shared.now();
  shared.now_ = std::max(now, std::min(later_by(now, step), end - duration(1)));
  for (engine* const each : shared.engines_) {
    const held_lock held = each->lock();
    if (!each->loop_.running_here()) each->pace_.note_idle(shared.now());
    if (each->wake_up_.note_virtual_time(shared.now())) each->counters_.wakeups.add();
  }
}

void engine::step_wall_clock(duration step) {
  virtual_clock& shared = virtual_time();
  const std::lock_guard all(shared.mutex_);
  shared.wall_shift_ = later_by(time_point(shared.wall_shift_), step).time_since_epoch();
  for (engine* const each : shared.engines_) {
    const held_lock held = each->lock();
    each->wall_.step(step);
    each->wake_up_.need(each->wall_.next_check(), shared.now());
  }
}

time_point engine::next_event() noexcept {
  const held_lock held = lock();
  flush_buffers(held);
  schedule_.flush();
  return schedule_.next_event() < clock_.end_of_time() ? schedule_.next_event() : never;
}

bool engine::next_event_has_limit() noexcept {
  const held_lock held = lock();
  return schedule_.any_in_next_event([](const timer_entry& entry) {
    if (entry.kind == entry_kind::fixed) return false;
    const auto& asked = static_cast<const dynamic_entry&>(entry);
    return asked.blames_peer(entry.expiry) && asked.deadline() <= entry.expiry;
  });
}

bool engine::has_foreground_deadline() {
  if (next_event() == never) return false;
  const std::lock_guard one_walk_at_a_time(describing_);
  const held_lock held = lock();
  if (admission_.needing_work() == 0) return false;
  if (admission_.needing_work() == admission_.pending()) return true;
  schedule_.begin_walk();
  while (const timer_entry* const entry = schedule_.walk()) {
    const bool background =
        entry->kind == entry_kind::alarm && static_cast<const alarm*>(entry)->background();
    if (!background && entry->slot != wheel_node::no_slot && entry->expiry < clock_.end_of_time()) {
      return true;
    }
  }
  return false;
}

}  // namespace detail
}  // namespace tickwheel
