// One task's way from its deadline to its runs, and what its handle does.

#include <tickwheel/detail/scheduler/scheduler.hpp>

#include <tickwheel/detail/core/periodic.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include "task_buffers.hpp"

#include <utility>

namespace tickwheel::detail {

task::task(bool repeats) noexcept { periodic = repeats; }

engine& task::core() const noexcept { return *owner_->core_; }

duration task::period() const noexcept { return periodic ? repetition()->period : duration::max(); }

bool task::should_visit(held_lock& held, time_point /*now*/) {
  scheduler& owner = *owner_;
  take_over(held);
  if (!enrolled() || owner.stopped_ || running_) return false;
  if (owner.runs_anywhere_) {
    if (begin_run(held)) run(held);
    return false;
  }
  if (ready_) return true;
  ready_ = true;
  task_hook::unlink();
  owner.ready_.push_back(*this);
  return true;
}

void task::visit(time_point now) {
  const auto executor = dispatcher(core().lock());
  // Each ready task needs one visit, though not its own. With one lost, the last has to ring again.
  scope_exit if_it_fails([&] {
    scheduler& owner = *owner_;
    const held_lock held = core().lock();
    if (owner.ready_.empty()) return;
    task& last = owner.ready_.back();
    owner.ready_.pop_back();
    owner.waiting_.push_back(last);
    last.ready_ = false;
    last.on_wall_clock ? core().set_on_wall_clock(held, last, last.wall_->when)
                       : core().set(held, last, now, now);
  });
  if (executor) executor->dispatch(*this, {now});
  if_it_fails.dismiss();
}

// Runs the first task that is ready, which is this one unless visits have overtaken each other.
void task::act(held_lock& held, const visit_info& /*what*/) {
  scheduler& owner = *owner_;
  if (owner.ready_.empty() || owner.stopped_) return;
  const boost::intrusive_ptr<task> first(&owner.ready_.front());
  owner.waiting_.splice(owner.waiting_.end(), owner.ready_, owner.ready_.begin());
  first->ready_ = false;
  if (first->begin_run(held)) first->run(held);
  if (held) held.unlock();
}

// Returns false if the task is not due after all.
bool task::begin_run(const held_lock& held) noexcept {
  scheduler& owner = *owner_;
  engine& core = *owner.core_;
  if (core.stepped_back(held, *this)) return false;
  if (on_wall_clock) due_ = core.wall().steady_time_of(wall_->when);
  core.count_fired(held, *this, due_);
  running_ = true;
  if (!periodic) {
    owner.withdraw(held, *this, outcome::fired);
    owner.running_.push_back(*this);
    expired_ = true;
  }
  return true;
}

// A fixed rate stays on the clock that it is on. A fixed delay is always on the steady one.
void task::move_to_next_run(const run_every& rule, time_point now) noexcept {
  if (!rule.fixed_rate) {
    due_ = later_by(now, rule.period);
  } else if (on_wall_clock) {
    wall_->when = next_tick(wall_->when, core().wall().now(), rule.period, *rule.fixed_rate);
  } else {
    due_ = next_tick(due_, now, rule.period, *rule.fixed_rate);
  }
}

bool task::end_run(bool failed, std::optional<slice>& runs) noexcept {
  scheduler& owner = *owner_;
  engine& core = *owner.core_;
  held_lock held = core.lock();
  running_ = false;
  if (!enrolled()) {
    task_hook::unlink();
    held.unlock();
    release_function();
    return false;
  }
  const time_point now = core.now(held);
  const run_every* const rule = repetition();
  if (rule != nullptr && failed && rule->stop_on_failure) {
    drop(held);
    return false;
  }
  bool by_wall_clock = on_wall_clock;
  if (!rescheduled_ && rule != nullptr) {
    move_to_next_run(*rule, now);
    by_wall_clock = on_wall_clock && rule->fixed_rate;
  }
  rescheduled_ = false;
  if (by_wall_clock) due_ = core.wall().steady_time_of(wall_->when);
  const bool behind = runs && due_ <= runs->began() && !owner.stopped_;
  if (behind && runs->goes_on(held)) return begin_run(held);
  // A slice that is queued is work, so a task that never catches up would keep `run()` alive.
  if (behind && !background()) {
    runs->queue_again(held, *this);
  } else if (by_wall_clock) {
    core.set_on_wall_clock(held, *this, wall_->when);
  } else {
    core.set(held, *this, due_, now);
  }
  return false;
}

void task::put_back() noexcept {
  const held_lock held = core().lock();
  if (!enrolled() && !cancelled_ && core().enroll(held, *this, false)) {
    owner_->add_pending(held, *this);
  }
  rescheduled_ = true;
}

void task::log_exception() const noexcept { owner_->log_exception("a task"); }

std::shared_ptr<const task_dispatcher> task::dispatcher(const held_lock& /*held*/) const noexcept {
  return owner_->dispatcher_;
}

// Releases the lock.
void task::drop(held_lock& held) noexcept {
  owner_->withdraw(held, *this, outcome::aborted);
  cancelled_ = true;
  const bool in_use = running_;
  held.unlock();
  if (!in_use) release_function();
}

void task::abandon(held_lock& held) noexcept { drop(held); }

void task::flush_changes(const held_lock& held) noexcept {
  if (cancelled_) return;
  if (!added_ || claim_.load(std::memory_order_relaxed) == claim::buffer) owner_->flush(held);
}

void task::take_over(const held_lock& held) noexcept {
  static_cast<void>(claim_for(claim::engine));
  flush_changes(held);
}

bool task::cancel() noexcept {
  platform::prefetch_all(this, sizeof(task) + 64);
  // The function may own the caller's handle.
  const boost::intrusive_ptr<task> keep(this);
  scheduler& owner = *owner_;
  if (task_buffers* const all = owner.buffers(); all != nullptr && all->cancel(*this)) {
    release_function();
    return true;
  }
  boost::intrusive_ptr<task> spent;
  held_lock held = owner.core_->lock();
  owner.flush_own_buffer(held);
  take_over(held);
  if (!enrolled()) {
    // This prevents no run, but the task can no longer be rescheduled.
    if (running_) cancelled_ = true;
    return false;
  }
  if (!in_wheel() || ready_ || running_ || owner.stopped_) {
    drop(held);
    return true;
  }
  prefetch_in_lists();
  spent = owner.unlink_cancelled(held);
  owner.core_->begin_withdrawal(held, *this);
  owner.cancelled_last_.reset(this, false);
  --owner.size_;
  cancelled_ = true;
  owner.flush_if_few(held);
  owner.choose_buffering(held, false);
  held.unlock();
  release_function();
  return true;
}

// Returns false if it is too late for that.
bool task::prepare_to_reschedule(held_lock& held) {
  scheduler& owner = *owner_;
  owner.flush_own_buffer(held);
  flush_changes(held);
  if (enrolled()) {
    task_hook::unlink();
    owner.waiting_.push_back(*this);
    ready_ = false;
  } else if (running_ && !cancelled_) {
    owner.enroll(held, *this);
  } else {
    return false;
  }
  rescheduled_ = running_;
  return true;
}

bool task::reschedule(time_point when) {
  held_lock held = core().lock();
  if (!prepare_to_reschedule(held)) return false;
  due_ = when;
  core().set(held, *this, running_ ? never : when, core().now(held));
  return true;
}

// If it rings during a run, nothing happens, and `end_run` sets it again.
bool task::reschedule(wall_time when) {
  auto spare = std::make_unique<wall_deadline>();
  held_lock held = core().lock();
  if (!prepare_to_reschedule(held)) return false;
  if (!wall_) wall_ = std::move(spare);
  core().set_on_wall_clock(held, *this, when);
  due_ = expiry;
  return true;
}

bool task::cancelled() const noexcept {
  const held_lock held = owner_->core_->lock();
  return cancelled_ || claim_.load(std::memory_order_relaxed) == claim::buffer;
}

bool task::expired() const noexcept {
  const held_lock held = owner_->core_->lock();
  return expired_;
}

time_point task::due() const noexcept {
  const held_lock held = owner_->core_->lock();
  return on_wall_clock && enrolled() ? core().wall().steady_time_of(wall_->when) : due_;
}

time_point task::now() const noexcept { return owner_->clock().now(); }

}  // namespace tickwheel::detail
