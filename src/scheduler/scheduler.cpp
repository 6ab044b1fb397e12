#include <tickwheel/detail/scheduler/scheduler.hpp>

#include <tickwheel/detail/core/periodic.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>

#include "../support/concat.hpp"
#include "../support/printable.hpp"

#include <exception>
#include <string>
#include <utility>

namespace tickwheel::detail {
namespace {

std::string current_exception_text() {
  try {
    throw;
  } catch (const std::exception& failure) {
    return printable(failure.what());
  } catch (...) {
    return "an exception that is not a std::exception";
  }
}

}  // namespace

void scheduler::enroll(held_lock& held, task& entry) {
  if (stopped_ || !core_->enroll(held, entry)) [[unlikely]] {
    const error why = stopped_ || core_->closed(held) ? error::stopped : error::too_many_timers;
    held.unlock();
    throw system_error(why, "tickwheel: cannot schedule the task");
  }
  add_pending(held, entry);
}

void scheduler::add_pending(const held_lock& held, task& entry) noexcept {
  if (in_background_) core_->set_background(held, entry, true);
  entry.task_hook::unlink();
  entry.expired_ = false;
  waiting_.push_back(entry);
  ++size_;
}

void scheduler::cancel_running(const held_lock& /*held*/) noexcept {
  running_.clear_and_dispose([](task* entry) { entry->cancelled_ = true; });
}

std::size_t scheduler::cancel_running() noexcept {
  const held_lock held = core_->lock();
  cancel_running(held);
  return size_;
}

void scheduler::withdraw(const held_lock& held, task& entry, outcome how) noexcept {
  entry.task_hook::unlink();
  entry.ready_ = false;
  --size_;
  core_->withdraw(held, entry, how);
}

void scheduler::unlink_cancelled(const held_lock& held) noexcept {
  if (cancelled_.empty()) return;
  for (const task* const each : cancelled_.items()) each->prefetch_in_scheduler();
  core_->finish_withdrawals(held);
  for (task* const each : cancelled_.items()) {
    each->task_hook::unlink();
    spent_.push_back(*each);
  }
  cancelled_.clear();
}

void scheduler::add(task& entry, time_point when, time_point now, call_site where) {
  held_lock held = core_->lock();
  enroll(held, entry);
  entry.source_ = core_->origins(held).id_of({tool::scheduler, where, made_at_});
  entry.due_ = when;
  core_->set(held, entry, when, now);
}

void scheduler::add(task& entry, wall_time when, call_site where) {
  entry.wall_ = std::make_unique<wall_deadline>();
  held_lock held = core_->lock();
  enroll(held, entry);
  entry.source_ = core_->origins(held).id_of({tool::scheduler, where, made_at_});
  core_->set_on_wall_clock(held, entry, when);
  entry.due_ = entry.expiry;
}

std::size_t scheduler::stop() noexcept {
  // Handles keep this object alive, perhaps for longer than the executor's context.
  std::shared_ptr<const task_dispatcher> released;
  task_list spent;
  const scope_exit without_lock(
      [&] { spent.clear_and_dispose([](task* each) { intrusive_ptr_release(each); }); });
  const held_lock held = core_->lock();
  unlink_cancelled(held);
  spent.swap(spent_);
  stopped_ = true;
  cancel_running(held);
  released.swap(dispatcher_);
  return size_;
}

boost::intrusive_ptr<task> scheduler::cancel_one() noexcept {
  held_lock held = core_->lock();
  unlink_cancelled(held);
  cancel_running(held);
  if (size_ == 0) return nullptr;
  boost::intrusive_ptr<task> next(&(ready_.empty() ? waiting_ : ready_).front());
  next->drop(held);
  return next;
}

void scheduler::drop_all() noexcept {
  stop();
  std::size_t dropped = 0;
  while (cancel_one()) ++dropped;
  if (const held_lock held = core_->lock(); dropped == 0 || in_background_) return;
  log_warning(core_->options(), [&] {
    return concat("a task_scheduler was destroyed with ", dropped, " pending task(s), now dropped");
  });
}

void scheduler::set_background(bool background) noexcept {
  const held_lock held = core_->lock();
  if (std::exchange(in_background_, background) == background) return;
  for (task_list* const tasks : {&waiting_, &ready_}) {
    for (task& each : *tasks) core_->set_background(held, each, background);
  }
}

std::size_t scheduler::size() const noexcept {
  const held_lock held = core_->lock();
  return size_;
}

bool scheduler::stopped() const noexcept {
  const held_lock held = core_->lock();
  return stopped_;
}

void scheduler::log_exception(std::string_view source) const noexcept {
  log_warning(core_->options(),
              [&] { return concat(source, " threw: ", current_exception_text()); });
}

task::task(scheduler& owner, bool repeats) noexcept : owner_(&owner) { periodic = repeats; }

engine& task::core() const noexcept { return *owner_->core_; }

duration task::period() const noexcept { return periodic ? repetition()->period : duration::max(); }

bool task::should_visit(held_lock& held, time_point /*now*/) {
  scheduler& owner = *owner_;
  if (owner.stopped_) return false;
  if (running_) return false;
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

void task::prefetch_in_scheduler() const noexcept {
  platform::prefetch(task_hook::next_);
  platform::prefetch(task_hook::prev_);
}

void task::abandon(held_lock& held) noexcept { drop(held); }

bool task::cancel() noexcept {
  platform::prefetch_all(this, sizeof(task) + 64);
  // The function may own the caller's handle.
  const boost::intrusive_ptr<task> keep(this);
  boost::intrusive_ptr<task> spent;
  scheduler& owner = *owner_;
  held_lock held = owner.core_->lock();
  if (!enrolled()) {
    // This prevents no run, but the task can no longer be rescheduled.
    if (running_) cancelled_ = true;
    return false;
  }
  if (!in_wheel() || ready_ || running_ || owner.stopped_) {
    drop(held);
    return true;
  }
  if (owner.cancelled_.full()) owner.unlink_cancelled(held);
  if (!owner.spent_.empty()) {
    spent.reset(&owner.spent_.front(), false);
    owner.spent_.pop_front();
  }
  owner.cancelled_.push(*this);
  owner.core_->begin_withdrawal(held, *this);
  --owner.size_;
  cancelled_ = true;
  held.unlock();
  release_function();
  return true;
}

// Returns false if it is too late for that.
bool task::prepare_to_reschedule(held_lock& held) {
  scheduler& owner = *owner_;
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
  return cancelled_;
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
