#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/scheduler/scheduler.hpp>

#include <chrono>

namespace tickwheel {

namespace detail {
struct handle_access;
}

/// Refers to a task of a `task_scheduler`, or to none. Dropping it does not cancel.
///
/// It may outlive the task, the scheduler and the context.
///
/// Thread safety: every `const` member is safe from any thread, unless
/// `wheel_options::single_threaded` is set or Asio's locking is off.
class task_handle {
 public:
  /// Refers to no task, so every member that returns a `bool` returns false.
  task_handle() noexcept = default;

  /// Cancels the task, and returns whether this prevented a run. It never waits for a running task,
  /// and does not interrupt one. That task sees `is_cancelled()`, and cannot be rescheduled.
  ///
  /// The task's captures are released before it returns or, if the task is running, right after
  /// that run.
  bool cancel() const noexcept {  // NOLINT(modernize-use-nodiscard)
    return task_ && task_->cancel();
  }

  /// Moves the next run, either way. A running task, periodic or not, runs again then.
  ///
  /// Returns false if the task was cancelled or has finished. For a one-off task that is running,
  /// throws `system_error` with `error::too_many_timers` at the pending cap.
  bool reschedule_at(clamped_time_point when) const {  // NOLINT(modernize-use-nodiscard)
    return task_ && task_->reschedule(when);
  }

  /// As above, to a time on the wall clock, whose steps that run follows. So do the later runs of a
  /// task with a fixed rate.
  bool reschedule_at(clamped_wall_time when) const {  // NOLINT(modernize-use-nodiscard)
    return task_ && task_->reschedule(when);
  }

  /// As `reschedule_at`, for `delay` from now.
  bool reschedule_after(clamped_duration delay) const {  // NOLINT(modernize-use-nodiscard)
    return task_ && task_->reschedule(detail::later_by(task_->now(), delay));
  }

  /// Whether a failure ended it, or `cancel` or `stop` came before its last run was over.
  [[nodiscard]] bool is_cancelled() const noexcept { return task_ && task_->cancelled(); }

  /// Whether its last run has started. A periodic task never expires.
  [[nodiscard]] bool is_expired() const noexcept { return task_ && task_->expired(); }

  /// When the next run is due or, if there is none, when the latest was.
  [[nodiscard]] std::chrono::steady_clock::time_point expiry() const noexcept {
    return task_ ? task_->due() : std::chrono::steady_clock::time_point();
  }

  /// Whether it refers to a task, even one that has ended.
  explicit operator bool() const noexcept { return task_ != nullptr; }

  /// Whether both refer to the same task, or both to none.
  friend bool operator==(const task_handle&, const task_handle&) = default;

 private:
  friend struct detail::handle_access;

  boost::intrusive_ptr<detail::task> task_;
};

struct detail::handle_access {
  static task_handle to(boost::intrusive_ptr<task> target) noexcept {
    task_handle handle;
    handle.task_ = std::move(target);
    return handle;
  }
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
