#pragma once

#include <tickwheel/detail/core/periodic.hpp>
#include <tickwheel/detail/scheduler/scheduler.hpp>
#include <tickwheel/task_handle.hpp>

#include TICKWHEEL_ASIO_HEADER(error.hpp)

#include <concepts>
#include <future>
#include <optional>
#include <type_traits>

namespace tickwheel::detail {

/// Takes nothing, or its own handle.
template <class F>
concept task_function =
    std::move_constructible<F> && (std::invocable<F&> || std::invocable<F&, task_handle&>);

template <task_function F>
decltype(auto) call_task(F& function, [[maybe_unused]] task_handle& self) {
  if constexpr (std::invocable<F&>) {
    return function();
  } else {
    return function(self);
  }
}

template <task_function F>
using task_result = decltype(call_task(std::declval<F&>(), std::declval<task_handle&>()));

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

  void invoke() override {
    task_handle self = std::invocable<F&> ? task_handle() : handle_access::to(this);
    static_cast<void>(call_task(function_.value(), self));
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

  [[nodiscard]] std::size_t backlog([[maybe_unused]] time_point horizon,
                                    std::size_t /*most*/) noexcept override {
    if constexpr (Rule::periodic) {
      if (rule_.fixed_rate) return ticks_due(next_due(), horizon, rule_.period, *rule_.fixed_rate);
    }
    return 1;
  }

  [[nodiscard]] time_point more_due_by(
      [[maybe_unused]] time_point horizon) const noexcept override {
    if constexpr (Rule::periodic) {
      if (rule_.fixed_rate) return next_due_by(horizon, rule_.period, *rule_.fixed_rate);
    }
    return never;
  }

  [[nodiscard]] wall_deadline* wall_part() noexcept override {
    if constexpr (std::same_as<Rule, run_by_wall_clock>) return &rule_.wall;
    return nullptr;
  }

  [[no_unique_address]] Rule rule_;
  std::optional<F> function_;
};

/// Passes the result of a function's first run to a future, or `operation_aborted` if it has none.
template <task_function F>
class promising {
 public:
  using result = task_result<F>;

  explicit promising(F function) : function_(std::move(function)) {}

  promising(promising&& other) noexcept(std::is_nothrow_move_constructible_v<F>)
      : function_(std::move(other.function_)),
        promise_(std::move(other.promise_)),
        owed_(std::exchange(other.owed_, false)) {}

  promising(const promising&) = delete;
  promising& operator=(const promising&) = delete;
  promising& operator=(promising&&) = delete;

  ~promising() {
    if (!owed_) return;
    try {
      throw system_error(asio::error::operation_aborted);
    } catch (...) {
      promise_.set_exception(std::current_exception());
    }
  }

  [[nodiscard]] std::future<result> get_future() { return promise_.get_future(); }

  void operator()(task_handle& self) {
    if (!std::exchange(owed_, false)) return static_cast<void>(call_task(function_, self));
    try {
      if constexpr (std::is_void_v<result>) {
        call_task(function_, self);
        promise_.set_value();
      } else {
        promise_.set_value(call_task(function_, self));
      }
    } catch (...) {
      promise_.set_exception(std::current_exception());
    }
  }

 private:
  F function_;
  std::promise<result> promise_;
  bool owed_ = true;
};

}  // namespace tickwheel::detail
