#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/scheduler/promising.hpp>
#include <tickwheel/detail/scheduler/scheduler_thread.hpp>
#include <tickwheel/detail/scheduler/task_executor.hpp>
#include <tickwheel/detail/scheduler/task_function.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/task_handle.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <cstdint>
#include <future>
#include <memory>
#include <vector>

namespace tickwheel {

/// What a periodic task does after a run that threw.
enum class on_failure : std::uint8_t {
  keep_going,  ///< Run again when due.
  stop         ///< End, as if cancelled.
};

/// A task, and the future of its result or exception. If the task is cancelled, the future throws
/// `system_error` with `operation_aborted`.
template <class Result>
struct task_future {
  /// Has no task.
  task_future() = default;

  /// Keeps both.
  task_future(task_handle task, std::future<Result> future) noexcept
      : handle(std::move(task)), result(std::move(future)) {}

  task_handle handle;          ///< Cancels or reschedules the task.
  std::future<Result> result;  ///< Of its first run.
};

/// Runs functions later, once or periodically.
///
/// A task takes no arguments, or its own `task_handle`. An exception that it throws is logged as a
/// warning. Scheduling throws `system_error` with `error::stopped` after `stop`, and with
/// `error::too_many_timers` at the pending cap.
///
/// A task may be a coroutine, which returns an `asio::awaitable`. It is spawned on the scheduler's
/// executor, and its run lasts until it ends.
///
/// Leave each `where` out. It is the file and line of the call, for `describe_pending`.
///
/// Thread safety: every member is safe from a task. It is safe from any thread too, unless
/// `wheel_options::single_threaded` is set or Asio's locking is off. Neither can be so for a
/// scheduler with a thread of its own.
class task_scheduler {
 public:
  using executor_type = detail::asio::any_io_executor;  ///< Where tasks run.

  /// Runs tasks on an executor or an execution context.
  explicit task_scheduler(const detail::executor_or_context<>& ex)
      : executor_(ex.get()), tasks_(make_scheduler(executor_, nullptr, ex.site())) {}

  /// Runs tasks one after another on a thread of its own, which starts with the first task.
  task_scheduler() : task_scheduler(wheel_options()) {}

  /// As above, with options. `on_thread_start` runs on that thread before any task.
  ///
  /// Throws `std::invalid_argument` for options out of range, `single_threaded` and `clock`.
  explicit task_scheduler(const wheel_options& options,
                          detail::callback<> on_thread_start = nullptr)
      : thread_(std::make_unique<detail::scheduler_thread>(options, std::move(on_thread_start))),
        executor_(thread_->context().get_executor()),
        tasks_(make_scheduler(executor_, &thread_->context(), {})) {}

  task_scheduler(const task_scheduler&) = delete;             ///< Fixed in place.
  task_scheduler(task_scheduler&&) = delete;                  ///< Fixed in place.
  task_scheduler& operator=(const task_scheduler&) = delete;  ///< Fixed in place.
  task_scheduler& operator=(task_scheduler&&) = delete;       ///< Fixed in place.

  /// Cancels the pending tasks, and logs how many unless it is in the background.
  ///
  /// Joins the scheduler's own thread, unless called there, and so waits for the running tasks,
  /// suspended coroutines included. On any other executor, it does not wait.
  ~task_scheduler() {
    tasks_->drop_all();
    if (thread_) thread_->finish();
  }

  /// Where tasks run: the executor that was given, or that of the scheduler's own thread.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor_; }

  /// The wheel that times the tasks, for `now`, `stats` and `advance`.
  [[nodiscard]] wheel_timer_service& service() const {
    return detail::asio::use_service<wheel_timer_service>(detail::context_of(executor_));
  }

  /// Runs `function` once, `delay` from now.
  template <detail::task_function F>
  task_handle schedule_after(clamped_duration delay, F function,
                             detail::call_site where = detail::call_site::current()) {
    return add(where, delay, std::move(function), detail::run_once());
  }

  /// Runs `function` once, at `when`. If that has passed, it runs promptly, but not inline.
  template <detail::task_function F>
  task_handle schedule_at(clamped_time_point when, F function,
                          detail::call_site where = detail::call_site::current()) {
    return add(where, when, std::move(function), detail::run_once());
  }

  /// Runs `function` once, at a time on the wall clock. It follows steps of that clock as
  /// `wall_timer` does, until it is rescheduled without such a time.
  template <detail::task_function F>
  task_handle schedule_at(clamped_wall_time when, F function,
                          detail::call_site where = detail::call_site::current()) {
    return add(where, when, std::move(function), detail::run_once());
  }

  /// Run `n` is due at `initial + n * period` from now. Late runs follow each other without a
  /// pause, and never overlap. Throws `std::invalid_argument` unless `period` is positive.
  template <detail::task_function F>
  task_handle schedule_at_fixed_rate(clamped_duration initial, clamped_duration period, F function,
                                     on_failure failure = on_failure::keep_going,
                                     detail::call_site where = detail::call_site::current()) {
    return schedule_at_fixed_rate(initial, period, std::move(function), missed_tick::burst, failure,
                                  where);
  }

  /// As above, but `missed` says what follows a run that ends a whole period after it was due.
  template <detail::task_function F>
  task_handle schedule_at_fixed_rate(clamped_duration initial, clamped_duration period, F function,
                                     missed_tick missed,
                                     on_failure failure = on_failure::keep_going,
                                     detail::call_site where = detail::call_site::current()) {
    return add(where, initial, std::move(function), every(period, missed, failure));
  }

  /// Run `n` is due when the wall clock shows `first + n * period`. A step back postpones the next
  /// run, and one forward may miss some, as a stall does. Otherwise as above.
  /// @{
  template <detail::task_function F>
  task_handle schedule_at_fixed_rate(clamped_wall_time first, clamped_duration period, F function,
                                     on_failure failure = on_failure::keep_going,
                                     detail::call_site where = detail::call_site::current()) {
    return schedule_at_fixed_rate(first, period, std::move(function), missed_tick::burst, failure,
                                  where);
  }

  template <detail::task_function F>
  task_handle schedule_at_fixed_rate(clamped_wall_time first, clamped_duration period, F function,
                                     missed_tick missed,
                                     on_failure failure = on_failure::keep_going,
                                     detail::call_site where = detail::call_site::current()) {
    return add(where, first, std::move(function), every(period, missed, failure));
  }
  /// @}

  /// Each run is due `period` after the previous one ended. Throws `std::invalid_argument` unless
  /// `period` is positive.
  template <detail::task_function F>
  task_handle schedule_with_fixed_delay(clamped_duration initial, clamped_duration period,
                                        F function, on_failure failure = on_failure::keep_going,
                                        detail::call_site where = detail::call_site::current()) {
    return add(where, initial, std::move(function), every(period, std::nullopt, failure));
  }

  /// As `schedule_after`, but the result or exception goes to a future, and is not logged.
  template <detail::task_function F>
  [[nodiscard]] task_future<detail::task_result<F>> submit_after(
      clamped_duration delay, F function, detail::call_site where = detail::call_site::current()) {
    return submit(where, delay, std::move(function));
  }

  /// As `submit_after`, at `when`.
  template <detail::task_function F>
  [[nodiscard]] task_future<detail::task_result<F>> submit_at(
      clamped_time_point when, F function, detail::call_site where = detail::call_site::current()) {
    return submit(where, when, std::move(function));
  }

  /// As `submit_after`, at a time on the wall clock, which it follows as `schedule_at` does.
  template <detail::task_function F>
  [[nodiscard]] task_future<detail::task_result<F>> submit_at(
      clamped_wall_time when, F function, detail::call_site where = detail::call_site::current()) {
    return submit(where, when, std::move(function));
  }

  /// Cancels every task with a run still to come, and returns how many. A task that is running
  /// cannot be rescheduled afterwards. Unlike `stop`, it leaves the scheduler open to further
  /// tasks.
  std::size_t cancel() noexcept {
    std::size_t cancelled = 0;
    // A capture's destructor may schedule more.
    const std::size_t most = tasks_->cancel_running();
    while (cancelled < most && tasks_->cancel_one()) ++cancelled;
    return cancelled;
  }

  /// Refuses further tasks, and cancels and returns those with a run still to come. Does not wait
  /// for a running task. A second call returns none.
  std::vector<task_handle> stop() {
    std::vector<task_handle> unrun;
    unrun.reserve(tasks_->stop());
    while (auto task = tasks_->cancel_one()) unrun.push_back(detail::handle_access::to(task));
    return unrun;
  }

  /// In the background, tasks run while the context has other work, but only a run that has begun
  /// keeps `run()` alive. It applies to pending tasks and later ones. A scheduler starts in the
  /// foreground; one with a thread of its own runs its tasks either way.
  void set_background(bool background) noexcept { tasks_->set_background(background); }

  /// The number of tasks with a run still to come.
  [[nodiscard]] std::size_t pending() const noexcept { return tasks_->size(); }

  /// Whether `stop` has been called.
  [[nodiscard]] bool stopped() const noexcept { return tasks_->stopped(); }

 private:
  using scheduler_ptr = boost::intrusive_ptr<detail::scheduler>;

  static scheduler_ptr make_scheduler(const executor_type& ex,
                                      detail::asio::io_context* own_context,
                                      detail::call_site made_at) {
    detail::driver& home = detail::driver_of(ex);
    return new detail::scheduler(home.core(),
                                 std::make_shared<detail::task_executor>(ex, own_context),
                                 detail::runs_anywhere_on(home.context(), ex), made_at);
  }

  static detail::run_every every(clamped_duration period, std::optional<missed_tick> fixed_rate,
                                 on_failure failure) {
    detail::require_positive("the task's period", period);
    return {period, fixed_rate, failure == on_failure::stop};
  }

  template <class When, class F, class Rule>
  task_handle add(detail::call_site where, When when, F function, Rule rule) {
    // Once it is added, the task may run and destroy this object.
    if (thread_) thread_->ensure_started(tasks_);
    // First, since reading the clock waits for all earlier instructions, and for their cache
    // misses.
    [[maybe_unused]] const detail::time_point now = tasks_->clock().now();
    boost::intrusive_ptr<detail::task> task(
        new detail::function_task<F, Rule>(std::move(function), rule), false);
    if constexpr (std::same_as<When, clamped_wall_time>) {
      tasks_->add(*task, when, where);
    } else {
      tasks_->add(*task, detail::due_time(when, now), now, where);
    }
    return detail::handle_access::to(std::move(task));
  }

  template <class When, class F>
  task_future<detail::task_result<F>> submit(detail::call_site where, When when, F function) {
    detail::promising<F> promised(std::move(function));
    auto result = promised.get_future();
    return {add(where, when, std::move(promised), detail::run_once()), std::move(result)};
  }

  std::unique_ptr<detail::scheduler_thread> thread_;
  executor_type executor_;
  scheduler_ptr tasks_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
