#pragma once

#include <tickwheel/detail/scheduler/scheduler.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include TICKWHEEL_ASIO_HEADER(executor_work_guard.hpp)
#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>

namespace tickwheel::detail {

/// The context and thread of a `task_scheduler` that was given no executor.
class scheduler_thread : pinned {
 public:
  scheduler_thread(const wheel_options& options, callback<> on_start)
      : on_start_(std::move(on_start)) {
    if (options.single_threaded) {
      throw std::invalid_argument(
          "tickwheel: wheel_options::single_threaded is true; it must be false for a "
          "task_scheduler with a thread of its own");
    }
    if (options.clock) {
      throw std::invalid_argument(
          "tickwheel: wheel_options::clock is set, but run_virtual runs all that share a clock on "
          "one thread; give the task_scheduler an executor in place of a thread of its own");
    }
    asio::make_service<wheel_timer_service>(*io_, options);
  }

  /// Waits for the thread, which ends once its context is stopped. From the thread itself, lets it
  /// end on its own. Call it before destruction.
  void finish() noexcept {
    if (!thread_.joinable()) return;
    if (thread_.get_id() == std::this_thread::get_id()) {
      thread_.detach();
    } else {
      thread_.join();
    }
  }

  [[nodiscard]] asio::io_context& context() const noexcept { return *io_; }

  void ensure_started(const boost::intrusive_ptr<scheduler>& tasks) {
    if (started_.load(std::memory_order_acquire)) return;
    const std::lock_guard held(mutex_);
    if (thread_.joinable() || tasks->stopped()) return;
    thread_ = std::thread(&run, io_, tasks, on_start_);
    started_.store(true, std::memory_order_release);
  }

 private:
  static void run(const std::shared_ptr<asio::io_context>& io,
                  const boost::intrusive_ptr<scheduler>& tasks, const callback<>& on_start) {
    platform::name_this_thread("tickwheel");
    const auto work = asio::make_work_guard(*io);
    try {
      if (on_start) on_start();
    } catch (...) {
      tasks->log_exception("the scheduler's start hook");
    }
    while (!io->stopped()) {
      try {
        io->run();
      } catch (...) {
        tasks->log_exception("a handler on the scheduler's thread");
      }
    }
  }

  std::shared_ptr<asio::io_context> io_ = std::make_shared<asio::io_context>(1);
  callback<> on_start_;
  std::atomic<bool> started_{false};
  std::mutex mutex_;
  std::thread thread_;
};

}  // namespace tickwheel::detail
