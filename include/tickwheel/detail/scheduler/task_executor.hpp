#pragma once

#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/scheduler/scheduler.hpp>

#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <utility>

namespace tickwheel::detail {

/// Where a scheduler's tasks run. The scheduler shares it with the coroutines that are running, and
/// lets go when it stops. So its own thread, if it has one, ends when the last of those has.
class task_executor final : public task_dispatcher {
 public:
  /// `own_context` is that of the scheduler's own thread, or null.
  task_executor(asio::any_io_executor ex, asio::io_context* own_context) noexcept
      : executor_(std::move(ex)), own_context_(own_context) {}

  ~task_executor() {
    if (own_context_ != nullptr) own_context_->stop();
  }

  [[nodiscard]] const asio::any_io_executor& get() const noexcept { return executor_; }

  void dispatch(limit& task, const limit::visit_info& what) const override {
    dispatch_visit(executor_, task, what);
  }

 private:
  asio::any_io_executor executor_;
  asio::io_context* own_context_;
};

}  // namespace tickwheel::detail
