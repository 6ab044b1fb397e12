// What concerns all of a scheduler's tasks: adding, counting and stopping them.

#include <tickwheel/detail/scheduler/scheduler.hpp>

#include <tickwheel/error.hpp>

#include "../support/concat.hpp"
#include "../support/printable.hpp"
#include "task_buffers.hpp"

#include <atomic>
#include <exception>
#include <new>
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

/// Counts from one, in the order in which threads first ask.
std::size_t thread_number() noexcept {
  static std::atomic<std::size_t> threads{0};
  thread_local std::size_t number = 0;
  if (number == 0) number = ++threads;
  return number;
}

}  // namespace

scheduler::scheduler(engine& core, std::shared_ptr<const task_dispatcher> dispatcher,
                     bool runs_anywhere, call_site made_at) noexcept
    : core_(core.share(core.lock())),
      made_at_(made_at),
      dispatcher_(std::move(dispatcher)),
      thread_number_(&thread_number),
      runs_anywhere_(runs_anywhere) {}

scheduler::~scheduler() = default;

void scheduler::refuse(held_lock& held) const {
  const error why = stopped_ || core_->closed(held) ? error::stopped : error::too_many_timers;
  held.unlock();
  throw system_error(why, "tickwheel: cannot schedule the task");
}

void scheduler::enroll(held_lock& held, task& entry) {
  if (stopped_ || !core_->enroll(held, entry)) refuse(held);
  add_pending(held, entry);
}

void scheduler::add_pending(const held_lock& held, task& entry) noexcept {
  if (in_background_) core_->set_background(held, entry, true);
  entry.task_hook::unlink();
  entry.added_ = true;
  entry.expired_ = false;
  waiting_.push_back(entry);
  ++size_;
}

void scheduler::cancel_running(const held_lock& /*held*/) noexcept {
  running_.clear_and_dispose([](task* entry) { entry->cancelled_ = true; });
}

std::size_t scheduler::cancel_running() noexcept {
  const held_lock held = core_->lock();
  flush(held);
  cancel_running(held);
  return size_;
}

void scheduler::remove_pending(task& entry) noexcept {
  entry.task_hook::unlink();
  entry.ready_ = false;
  --size_;
}

void scheduler::withdraw(const held_lock& held, task& entry, outcome how) noexcept {
  remove_pending(entry);
  core_->withdraw(held, entry, how);
  flush_if_few(held);
}

void scheduler::flush_if_few(const held_lock& held) const noexcept {
  if (size_ <= task_buffers::capacity) flush(held);
}

void scheduler::flush(const held_lock& held) const noexcept {
  if (task_buffers* const all = buffers()) all->flush(held);
}

void scheduler::flush_own_buffer(const held_lock& held) const noexcept {
  if (task_buffers* const all = buffers()) all->flush_own(held);
}

// A thread that has the lock to itself is faster without a buffer.
void scheduler::choose_buffering(const held_lock& held, bool may_allocate) noexcept {
  if (size_ <= task_buffers::capacity || stopped_) return;
  const std::size_t caller = thread_number_();
  if (std::exchange(latest_caller_, caller) == caller) return;
  const std::optional<time_point> next_flush = core_->next_flush(held);
  if (!next_flush) return;
  if (!buffers_) {
    if (may_allocate) buffers_.reset(new (std::nothrow) task_buffers(*this));
    if (!buffers_) return;
    core_->add_buffer(held, *buffers_);
  }
  buffers_->open(held, *next_flush);
}

boost::intrusive_ptr<task> scheduler::unlink_cancelled(const held_lock& held) noexcept {
  if (cancelled_last_) {
    core_->finish_withdrawals(held);
    cancelled_last_->task_hook::unlink();
  }
  return std::move(cancelled_last_);
}

void scheduler::add(task& entry, time_point when, time_point now, call_site where) {
  entry.due_ = when;
  if (task_buffers* const all = buffers(); all != nullptr && all->add(entry, now)) return;
  entry.owner_ = this;
  held_lock held = core_->lock();
  flush_own_buffer(held);
  if (stopped_ || !core_->adopt(held, entry, when, now, in_background_)) refuse(held);
  entry.add_reference_unshared();
  add_pending(held, entry);
  entry.source_ = core_->origins(held).id_of({tool::scheduler, where, made_at_});
  choose_buffering(held, true);
}

void scheduler::add(task& entry, wall_time when, call_site where) {
  entry.wall_ = std::make_unique<wall_deadline>();
  entry.owner_ = this;
  held_lock held = core_->lock();
  enroll(held, entry);
  entry.source_ = core_->origins(held).id_of({tool::scheduler, where, made_at_});
  core_->set_on_wall_clock(held, entry, when);
  entry.due_ = entry.expiry;
}

std::size_t scheduler::stop() noexcept {
  // Handles keep this object alive, perhaps for longer than the executor's context.
  std::shared_ptr<const task_dispatcher> released;
  held_lock held = core_->lock();
  flush(held);
  const boost::intrusive_ptr<task> spent = unlink_cancelled(held);
  task_buffers* const in_use = std::exchange(stopped_, true) ? nullptr : buffers_.get();
  if (in_use != nullptr) in_use->unlink();
  cancel_running(held);
  released.swap(dispatcher_);
  const std::size_t pending = size_;
  held.unlock();
  if (in_use != nullptr) in_use->release_spent();
  return pending;
}

boost::intrusive_ptr<task> scheduler::cancel_one() noexcept {
  boost::intrusive_ptr<task> spent;
  held_lock held = core_->lock();
  flush(held);
  spent = unlink_cancelled(held);
  cancel_running(held);
  if (size_ == 0) return nullptr;
  boost::intrusive_ptr<task> next(&(ready_.empty() ? waiting_ : ready_).front());
  next->take_over(held);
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
  flush(held);
  if (std::exchange(in_background_, background) == background) return;
  for (task_list* const tasks : {&waiting_, &ready_}) {
    for (task& each : *tasks) core_->set_background(held, each, background);
  }
}

std::size_t scheduler::size() const noexcept {
  const held_lock held = core_->lock();
  change_buffer::counts result{.pending = size_};
  if (buffers_) buffers_->count(held, result);
  return result.pending;
}

bool scheduler::stopped() const noexcept {
  const held_lock held = core_->lock();
  return stopped_;
}

void scheduler::log_exception(std::string_view source) const noexcept {
  log_warning(core_->options(),
              [&] { return concat(source, " threw: ", current_exception_text()); });
}

}  // namespace tickwheel::detail
