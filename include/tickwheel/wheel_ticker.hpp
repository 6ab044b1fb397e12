#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/asio/timer_base.hpp>
#include <tickwheel/detail/core/periodic.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/missed_tick.hpp>

#include <cstdint>
#include <memory>

namespace tickwheel {
namespace detail {

struct ticker_entry final : gate_entry {
  ticker_entry() noexcept { periodic = true; }

  [[nodiscard]] duration period() const noexcept override { return interval; }

  [[nodiscard]] std::size_t backlog(time_point horizon, std::size_t /*most*/) noexcept override {
    return ticks_due(expiry, horizon, interval, policy);
  }

  [[nodiscard]] time_point more_due_by(time_point horizon) const noexcept override {
    return next_due_by(horizon, interval, policy);
  }

  std::optional<time_point> admit(time_point now) noexcept override {
    if (expiry > now) return std::nullopt;
    missed = static_cast<std::uint64_t>(between(expiry, now) / interval);
    return std::exchange(expiry, next_tick(expiry, now, interval, policy));
  }

  duration interval{};
  missed_tick policy{};
  std::uint64_t missed = 0;
};

}  // namespace detail

/// A periodic timer that does not drift: tick `n` is due at `first + n * period`.
///
/// A move takes pending waits along; the source may then only be destroyed or assigned to.
///
/// Thread safety: distinct objects are safe, shared ones are not.
template <detail::io_executor Executor = detail::asio::any_io_executor>
class basic_wheel_ticker {
 public:
  using executor_type = Executor;                            ///< For handlers that have none.
  using duration = std::chrono::steady_clock::duration;      ///< Nanoseconds.
  using time_point = std::chrono::steady_clock::time_point;  ///< Real or virtual.

  /// The same ticker on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    using other = basic_wheel_ticker<OtherExecutor>;  ///< That ticker.
  };

  /// The first tick is one period from now. Takes an executor or an execution context.
  ///
  /// Throws `std::invalid_argument` unless `period` is positive.
  basic_wheel_ticker(const detail::executor_or_context<Executor>& ex, clamped_duration period,
                     missed_tick policy = missed_tick::skip)
      : timer_(std::make_unique<base>(ex.get())) {
    timer_->entry.policy = policy;
    reset(period);
  }

  /// As above, with the first tick at `first`.
  basic_wheel_ticker(const detail::executor_or_context<Executor>& ex, clamped_duration period,
                     missed_tick policy, clamped_time_point first)
      : basic_wheel_ticker(ex, period, policy) {
    reset_at(first);
  }

  /// Takes the schedule and the pending waits of a ticker on another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_wheel_ticker(basic_wheel_ticker<OtherExecutor>&& other)
      : timer_(std::make_unique<base>(Executor(other.get_executor()))) {
    timer_->entry.interval = other.period();
    timer_->entry.policy = other.timer_->entry.policy;
    timer_->entry.missed = other.missed();
    timer_->take_waits(*other.timer_);
  }

  /// Where handlers with no executor of their own run.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_->executor(); }

  /// The time from one tick to the next.
  [[nodiscard]] duration period() const noexcept { return timer_->entry.interval; }

  /// When the next tick is due.
  [[nodiscard]] time_point expiry() const noexcept {
    const detail::held_lock held = timer_->core().lock();
    return timer_->entry.expiry;
  }

  /// How many further ticks had become due when the latest one was delivered.
  [[nodiscard]] std::uint64_t missed() const noexcept {
    const detail::held_lock held = timer_->core().lock();
    return timer_->entry.missed;
  }

  /// Makes the next tick due one period from now. Waits stay pending.
  void reset() noexcept { reset_at(timer_->from_now(period())); }

  /// As above, with a new period. Throws `std::invalid_argument` unless that is positive.
  void reset(clamped_duration period) {
    detail::require_positive("the ticker's period", period);
    const time_point first = timer_->from_now(period);
    const detail::held_lock held = timer_->core().lock();
    timer_->entry.interval = period;
    timer_->core().reschedule(held, timer_->entry, first);
  }

  /// Makes the next tick due at `when`. Waits stay pending.
  void reset_at(clamped_time_point when) noexcept { timer_->reschedule(when); }

  /// Cancels every wait whose handler has not started, and returns how many. No tick is used up.
  std::size_t cancel() noexcept { return timer_->cancel(); }

  /// Waits for the next tick. Each tick goes to one wait, the oldest.
  ///
  /// Handler signature: `void(error_code)`; `operation_aborted` if cancelled, or
  /// `error::too_many_timers`.
  /// Executor: the handler's, else the ticker's.
  /// Cancellation: terminal, partial and total.
  /// Lifetime: destroying the ticker cancels the wait.
  template <detail::asio::completion_token_for<void(detail::error_code)> Token =
                detail::asio::default_completion_token_t<Executor>>
  auto async_wait(Token&& token = Token(), detail::call_site where = detail::call_site::current()) {
    return timer_->template async_wait<Token>(token, {detail::tool::ticker, where});
  }

 private:
  template <detail::io_executor>
  friend class basic_wheel_ticker;

  using base = detail::timer_base<detail::ticker_entry, executor_type>;

  std::unique_ptr<base> timer_;
};

/// `basic_wheel_ticker` on any executor.
class wheel_ticker : public basic_wheel_ticker<> {
 public:
  using basic_wheel_ticker::basic_wheel_ticker;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
