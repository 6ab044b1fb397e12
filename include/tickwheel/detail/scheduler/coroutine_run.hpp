#pragma once

// Runs a task whose function returns an `awaitable`.

#include <tickwheel/detail/scheduler/task_call.hpp>
#include <tickwheel/detail/scheduler/task_executor.hpp>

#if defined(TICKWHEEL_HAS_CO_AWAIT)

#include TICKWHEEL_ASIO_HEADER(co_spawn.hpp)

#include <exception>
#include <memory>
#include <optional>
#include <utility>

namespace tickwheel::detail {

/// A run that has begun. It ends the run if Asio destroys the coroutine first, as when the context
/// shuts down or an allocation fails.
class coroutine_run {
 public:
  coroutine_run(task& running, std::shared_ptr<const task_executor> executor) noexcept
      : task_(&running), executor_(std::move(executor)) {}

  coroutine_run(coroutine_run&&) noexcept = default;
  coroutine_run(const coroutine_run&) = delete;
  coroutine_run& operator=(const coroutine_run&) = delete;
  coroutine_run& operator=(coroutine_run&&) = delete;

  ~coroutine_run() {
    if (!task_) return;
    if (called_) {
      task_->cancel();
    } else {
      task_->put_back();
    }
    std::optional<slice> none;
    task_->end_run(false, none);
  }

  /// The task keeps `function` alive until its run ends.
  template <coroutine_task F>
  static asio::awaitable<void> call(coroutine_run run, F& function) {
    run.called_ = true;
    std::optional<slice> runs = run.task_->begin_slice(run.task_->core().lock());
    if (runs) runs->note_may_suspend();
    for (bool again = true; again;) {
      bool failed = false;
      try {
        task_handle self = handle_access::to(run.task_);
        co_await call_task(function, self);
      } catch (...) {
        failed = true;
        run.task_->log_exception();
      }
      again = run.task_->end_run(failed, runs);
    }
    run.task_.reset();
  }

 private:
  boost::intrusive_ptr<task> task_;
  std::shared_ptr<const task_executor> executor_;
  bool called_ = false;
};

/// Releases the lock.
template <coroutine_task F>
void spawn_run(held_lock& held, task& running, F& function) {
  static_assert(std::same_as<call_result<F>, asio::awaitable<task_result<F>>>,
                "tickwheel: a task's awaitable has to use the default executor type");
  const auto executor = std::static_pointer_cast<const task_executor>(running.dispatcher(held));
  held.unlock();
  asio::co_spawn(executor->get(), coroutine_run::call(coroutine_run(running, executor), function),
                 [](const std::exception_ptr& failure) {
                   if (failure) std::rethrow_exception(failure);
                 });
}

}  // namespace tickwheel::detail

#endif
