#pragma once

// The logic of `task_scheduler`, without Asio. The engine's lock guards all of it; a task runs,
// and its function is destroyed, without the lock.

#include <tickwheel/detail/limit/limit.hpp>

#include <boost/intrusive/list.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#include <boost/smart_ptr/intrusive_ref_counter.hpp>

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

namespace tickwheel::detail {

class scheduler;

using task_hook =
    boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

/// Pending exactly while enrolled. A periodic task stays so while it runs, and keeps its place
/// under the pending cap.
class task : public limit, public task_hook {
 public:
  bool cancel() noexcept;
  bool reschedule(time_point when);
  [[nodiscard]] bool cancelled() const noexcept;
  [[nodiscard]] bool expired() const noexcept;
  [[nodiscard]] time_point due() const noexcept;
  [[nodiscard]] time_point now() const noexcept;

 protected:
  task(scheduler& owner, bool repeats) noexcept;
  ~task() = default;

  virtual void invoke() = 0;
  virtual void release_function() noexcept = 0;

  /// When a periodic task runs next, or nothing if it does not.
  [[nodiscard]] virtual std::optional<time_point> following(time_point due, time_point now,
                                                            bool failed) const noexcept = 0;

  [[nodiscard]] time_point next_due() const noexcept { return due_; }

 private:
  friend class scheduler;

  [[nodiscard]] engine& core() const noexcept final;
  [[nodiscard]] origin_id source(origin_table& /*origins*/) const noexcept final { return source_; }
  bool should_visit(held_lock& held, time_point now) final;
  void visit(time_point now) final;
  void act(held_lock& held, const visit_info& what) final;
  void abandon(held_lock& held) noexcept final;
  void run(held_lock& held);
  bool run_once(held_lock& held);
  void drop(held_lock& held) noexcept;

  boost::intrusive_ptr<scheduler> owner_;
  time_point due_;
  origin_id source_{};
  bool ready_ : 1 = false;  // In the scheduler's list of that name.
  bool running_ : 1 = false;
  bool rescheduled_ : 1 = false;  // While running.
  bool cancelled_ : 1 = false;

  // Turns that came while it was running, or on its way to. The run makes up for them.
  std::uint32_t missed_turns_ = 0;
};

class scheduler : public boost::intrusive_ref_counter<scheduler> {
 public:
  /// Takes a task to the tasks' executor.
  using dispatcher = std::function<void(limit&, const limit::visit_info&)>;

  /// Without a dispatcher, tasks run on whichever thread of the context finds them due.
  scheduler(engine& core, std::shared_ptr<const dispatcher> dispatch, call_site made_at) noexcept
      : core_(core.share(core.lock())),
        made_at_(made_at),
        dispatch_(std::move(dispatch)),
        has_executor_(dispatch_ != nullptr) {}

  [[nodiscard]] const wheel_clock& clock() const noexcept { return core_->clock(); }

  /// Throws `system_error` once stopped, and at the pending cap.
  void add(task& entry, time_point when, time_point now, call_site where);
  void add(task& entry, wall_time when, call_site where);

  /// Refuses new tasks and holds back the pending ones. Returns how many those are.
  std::size_t stop() noexcept;

  /// Cancels one pending task and returns it, or null.
  boost::intrusive_ptr<task> cancel_one() noexcept;

  /// Stops, cancels everything, and logs how much that was.
  void drop_all() noexcept;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool stopped() const noexcept;

  /// Precondition: in a catch block.
  void log_exception(std::string_view source) const noexcept;

 private:
  friend class task;

  using task_list = boost::intrusive::list<task, boost::intrusive::constant_time_size<false>>;

  void enroll(held_lock& held, task& entry);
  void withdraw(const held_lock& held, task& entry, outcome how) noexcept;
  [[nodiscard]] boost::intrusive_ptr<task> finish_cancel(const held_lock& held) noexcept;

  engine::reference core_;
  call_site made_at_;
  std::shared_ptr<const dispatcher> dispatch_;  // Released by `stop`.
  bool has_executor_;
  task_list waiting_;
  task_list ready_;  // In the order that they became due, whichever visit arrives first.

  // The task that was cancelled last. It stays in its lists until the next one is, by when its
  // neighbours there have been fetched from memory. Null once stopped.
  boost::intrusive_ptr<task> cancelled_last_;
  std::size_t size_ = 0;
  bool stopped_ = false;
};

}  // namespace tickwheel::detail
