#pragma once

// The logic of `task_scheduler`, without Asio. The engine's lock guards all of it but what
// `task_buffers` does; a task runs, and its function is destroyed, without the lock.

#include <tickwheel/detail/core/slice.hpp>
#include <tickwheel/detail/limit/limit.hpp>
#include <tickwheel/missed_tick.hpp>

#include <boost/intrusive/list.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

namespace tickwheel::detail {

class scheduler;
class task_buffers;

/// Takes a task to the tasks' executor.
class task_dispatcher : pinned {
 public:
  virtual void dispatch(limit& task, const limit::visit_info& what) const = 0;

 protected:
  task_dispatcher() = default;
  ~task_dispatcher() = default;
};

struct run_every {
  duration period;
  std::optional<missed_tick> fixed_rate;  // Else a fixed delay.
  bool stop_on_failure;
  mutable time_point queued_at = never;  // See `slice`.
};

using task_hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Pending exactly while enrolled, but for a change that waits in a buffer. A periodic task stays
/// so while it runs, and keeps its place under the pending cap.
class task : public limit, public task_hook {
 public:
  bool cancel() noexcept;
  bool reschedule(time_point when);
  bool reschedule(wall_time when);
  [[nodiscard]] bool cancelled() const noexcept;
  [[nodiscard]] bool expired() const noexcept;
  [[nodiscard]] time_point due() const noexcept;
  [[nodiscard]] time_point now() const noexcept;

  // For the run in progress.

  /// The time in which a periodic task makes up its missed runs. Nothing for any other task.
  [[nodiscard]] std::optional<slice> begin_slice(const held_lock& held) noexcept {
    const run_every* const rule = repetition();
    if (rule == nullptr) return std::nullopt;
    return std::optional<slice>(std::in_place, core(), held, rule->queued_at);
  }

  /// Returns true if the next run has begun already, and the caller has to make that one too.
  bool end_run(bool failed, std::optional<slice>& runs) noexcept;

  [[nodiscard]] engine& core() const noexcept final;

  /// The function could not be called. After `end_run`, this run is due again.
  void put_back() noexcept;

  /// Precondition: in a catch block.
  void log_exception() const noexcept;

  /// Null once the scheduler has stopped.
  [[nodiscard]] std::shared_ptr<const task_dispatcher> dispatcher(
      const held_lock& held) const noexcept;

 protected:
  explicit task(bool repeats) noexcept;
  ~task() = default;

  /// A run has begun. Releases the lock, calls the function, and calls `end_run` when that has
  /// ended, which for a coroutine may be later.
  virtual void run(held_lock& held) = 0;

  virtual void release_function() noexcept = 0;

  /// Null unless the task is periodic.
  [[nodiscard]] virtual const run_every* repetition() const noexcept = 0;

 private:
  friend class scheduler;
  friend class task_buffers;

  /// Who decides whether the task runs. A buffer claims a task to cancel it. The engine's side does
  /// before it begins a run or cancels, and keeps it from then on.
  enum class claim : std::uint8_t { nobody, buffer, engine };

  [[nodiscard]] bool claim_for(claim who) noexcept {
    claim expected = claim::nobody;
    return claim_.compare_exchange_strong(expected, who, std::memory_order_relaxed);
  }

  /// Makes the changes to this task that wait in buffers.
  void flush_changes(const held_lock& held) noexcept;

  /// As `flush_changes`, and no buffer can cancel it afterwards.
  void take_over(const held_lock& held) noexcept;

  [[nodiscard]] origin_id source(origin_table& /*origins*/) const noexcept final { return source_; }
  [[nodiscard]] duration period() const noexcept final;
  [[nodiscard]] wall_deadline* wall_part() noexcept final { return wall_.get(); }
  bool should_visit(held_lock& held, time_point now) final;
  void visit(time_point now) final;
  void act(held_lock& held, const visit_info& what) final;
  void abandon(held_lock& held) noexcept final;
  bool begin_run(const held_lock& held) noexcept;
  void move_to_next_run(const run_every& rule, time_point now) noexcept;
  bool prepare_to_reschedule(held_lock& held);
  void drop(held_lock& held) noexcept;

  void prefetch_in_lists() const noexcept {
    prefetch_neighbours();
    platform::prefetch(task_hook::next_);
    platform::prefetch(task_hook::prev_);
  }

  boost::intrusive_ptr<scheduler> owner_;
  std::unique_ptr<wall_deadline> wall_;  // Few tasks ever have one.
  time_point due_;
  origin_id source_{};
  std::atomic<claim> claim_{claim::nobody};
  bool added_ : 1 = false;  // It has been enrolled.
  bool ready_ : 1 = false;  // In the scheduler's list of that name.
  bool running_ : 1 = false;
  bool rescheduled_ : 1 = false;  // While running.
  bool cancelled_ : 1 = false;
  bool expired_ : 1 = false;  // Its last run has begun.
};

class scheduler : public boost::intrusive_ref_counter<scheduler> {
 public:
  /// With `runs_anywhere`, tasks start on whichever thread of the context finds them due.
  scheduler(engine& core, std::shared_ptr<const task_dispatcher> dispatcher, bool runs_anywhere,
            call_site made_at) noexcept;
  scheduler(const scheduler&) = delete;
  scheduler(scheduler&&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  scheduler& operator=(scheduler&&) = delete;
  ~scheduler();

  [[nodiscard]] const wheel_clock& clock() const noexcept { return core_->clock(); }

  /// Throws `system_error` once stopped, and at the pending cap.
  void add(task& entry, time_point when, time_point now, call_site where);
  void add(task& entry, wall_time when, call_site where);

  /// Refuses new tasks and holds back the pending ones. Returns how many those are.
  std::size_t stop() noexcept;

  /// Cancels the one-off tasks that are running, so that they cannot reschedule themselves. Returns
  /// how many tasks are pending.
  std::size_t cancel_running() noexcept;

  /// As `cancel_running`. Also cancels one pending task and returns it, or null.
  boost::intrusive_ptr<task> cancel_one() noexcept;

  /// Stops, cancels everything, and logs how much that was, unless it is background work.
  void drop_all() noexcept;

  void set_background(bool background) noexcept;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool stopped() const noexcept;

  /// Precondition: in a catch block.
  void log_exception(std::string_view source) const noexcept;

 private:
  friend class task;
  friend class task_buffers;

  using task_list = boost::intrusive::list<task, boost::intrusive::constant_time_size<false>>;

  [[noreturn]] void refuse(held_lock& held) const;
  void enroll(held_lock& held, task& entry);
  void add_pending(const held_lock& held, task& entry) noexcept;
  void cancel_running(const held_lock& held) noexcept;
  void withdraw(const held_lock& held, task& entry, outcome how) noexcept;
  void remove_pending(task& entry) noexcept;

  /// Null unless a buffer is open.
  [[nodiscard]] task_buffers* buffers() const noexcept {
    return buffers_in_use_.load(std::memory_order_acquire);
  }

  void flush(const held_lock& held) const noexcept;
  void flush_if_few(const held_lock& held) const noexcept;
  void flush_own_buffer(const held_lock& held) const noexcept;
  void choose_buffering(const held_lock& held, bool may_allocate) noexcept;

  /// The caller lets go of the result without the lock.
  [[nodiscard]] boost::intrusive_ptr<task> unlink_cancelled(const held_lock& held) noexcept;

  engine::reference core_;
  call_site made_at_;
  std::shared_ptr<const task_dispatcher> dispatcher_;  // Released by `stop`.

  // By pointer, so that all modules count alike, even if each has a copy of the library.
  std::size_t (*thread_number_)() noexcept;
  std::unique_ptr<task_buffers> buffers_;  // Made on first use.
  std::atomic<task_buffers*> buffers_in_use_{nullptr};
  bool runs_anywhere_;
  task_list waiting_;
  task_list ready_;    // In the order that they became due, whichever visit arrives first.
  task_list running_;  // One-off tasks in a run, with no other to come.

  // Still in its lists, so that the misses on its neighbours overlap with what follows.
  boost::intrusive_ptr<task> cancelled_last_;

  std::size_t latest_caller_ = 0;
  std::size_t size_ = 0;
  bool stopped_ = false;
  bool in_background_ = false;
};

}  // namespace tickwheel::detail
