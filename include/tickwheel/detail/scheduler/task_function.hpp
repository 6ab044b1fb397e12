#pragma once

#include <tickwheel/detail/scheduler/coroutine_run.hpp>
#include <tickwheel/detail/scheduler/scheduler.hpp>
#include <tickwheel/detail/scheduler/task_call.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <utility>

namespace tickwheel::detail {

struct run_once {};

template <task_function F, class Rule>
class function_task final : public task {
 public:
  function_task(F function, Rule rule)
      : task(std::same_as<Rule, run_every>), rule_(rule), function_(std::move(function)) {}

 private:
  ~function_task() { release_function(); }

  void run(held_lock& held) override {
    if constexpr (coroutine_task<F>) {
      spawn_run(held, *this, function_);
    } else {
      std::optional<slice> runs = begin_slice(held);
      held.unlock();
      while (end_run(!call(), runs)) {
      }
    }
  }

  /// Returns false if the function threw.
  bool call() noexcept {
    try {
      task_handle self = std::invocable<F&> ? task_handle() : handle_access::to(this);
      static_cast<void>(call_task(function_, self));
      return true;
    } catch (...) {
      log_exception();
      return false;
    }
  }

  void release_function() noexcept override {
    if (std::exchange(has_function_, false)) std::destroy_at(&function_);
  }

  void destroy() noexcept override { delete this; }

  [[nodiscard]] const run_every* repetition() const noexcept override {
    if constexpr (std::same_as<Rule, run_every>) return &rule_;
    return nullptr;
  }

  bool has_function_ = true;  // It fits in the base's padding, where an `optional` would not.
  [[no_unique_address]] Rule rule_;
  union {
    F function_;
  };
};

}  // namespace tickwheel::detail
