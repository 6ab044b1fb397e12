#pragma once

#include <tickwheel/detail/core/periodic.hpp>
#include <tickwheel/detail/scheduler/coroutine_run.hpp>
#include <tickwheel/detail/scheduler/scheduler.hpp>
#include <tickwheel/detail/scheduler/task_call.hpp>

#include <concepts>
#include <optional>
#include <utility>

namespace tickwheel::detail {

struct run_once {
  static constexpr bool periodic = false;

  static std::optional<time_point> following(time_point /*due*/, time_point /*now*/,
                                             bool /*failed*/) noexcept {
    return std::nullopt;
  }
};

struct run_by_wall_clock : run_once {
  wall_deadline wall{};
};

struct run_every {
  static constexpr bool periodic = true;

  [[nodiscard]] std::optional<time_point> following(time_point due, time_point now,
                                                    bool failed) const noexcept {
    if (failed && stop_on_failure) return std::nullopt;
    return fixed_rate ? next_tick(due, now, period, *fixed_rate) : later_by(now, period);
  }

  duration period;
  std::optional<missed_tick> fixed_rate;  // Else a fixed delay.
  bool stop_on_failure;
};

template <task_function F, class Rule>
class function_task final : public task {
 public:
  function_task(scheduler& owner, F function, Rule rule)
      : task(owner, Rule::periodic), rule_(rule), function_(std::in_place, std::move(function)) {}

 private:
  ~function_task() = default;

  void run(held_lock& held) override {
    if constexpr (coroutine_task<F>) {
      spawn_run(held, *this, function_.value());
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
      static_cast<void>(call_task(function_.value(), self));
      return true;
    } catch (...) {
      log_exception();
      return false;
    }
  }

  void release_function() noexcept override { function_.reset(); }
  void destroy() noexcept override { delete this; }

  [[nodiscard]] std::optional<time_point> following(time_point due, time_point now,
                                                    bool failed) const noexcept override {
    return rule_.following(due, now, failed);
  }

  [[nodiscard]] duration period() const noexcept override {
    if constexpr (Rule::periodic) return rule_.period;
    return duration::max();
  }

  [[nodiscard]] wall_deadline* wall_part() noexcept override {
    if constexpr (std::same_as<Rule, run_by_wall_clock>) return &rule_.wall;
    return nullptr;
  }

  [[no_unique_address]] Rule rule_;
  std::optional<F> function_;
};

}  // namespace tickwheel::detail
