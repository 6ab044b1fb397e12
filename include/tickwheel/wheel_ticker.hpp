#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/asio/timer_base.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/detail/ticker/ticker_entry.hpp>
#include <tickwheel/missed_tick.hpp>

#include <cstdint>
#include <memory>

namespace tickwheel {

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

  /// As above, on the wall clock; see `reset_at`.
  basic_wheel_ticker(const detail::executor_or_context<Executor>& ex, clamped_duration period,
                     missed_tick policy, clamped_wall_time first)
      : basic_wheel_ticker(ex, period, policy) {
    reset_at(first);
  }

  /// Takes the schedule and the pending waits of a ticker on another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_wheel_ticker(basic_wheel_ticker<OtherExecutor>&& other)
      : timer_(std::make_unique<base>(Executor(other.get_executor()))) {
    timer_->take_waits(*other.timer_);
    // Last, since `other` could deliver a tick until now.
    const detail::held_lock held = timer_->core().lock();
    timer_->entry.copy_schedule(other.timer_->entry);
    timer_->core().reschedule(held, timer_->entry, timer_->entry.deadline());
  }

  /// Where handlers with no executor of their own run.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_->executor(); }

  /// The time from one tick to the next.
  [[nodiscard]] duration period() const noexcept { return timer_->entry.interval; }

  /// When the next tick is due; on the wall clock, unless that is stepped meanwhile.
  [[nodiscard]] time_point expiry() const noexcept {
    const detail::held_lock held = timer_->core().lock();
    return timer_->entry.next_due();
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
    restart(timer_->from_now(period), period);
  }

  /// Makes the next tick due at `when`. Waits stay pending.
  void reset_at(clamped_time_point when) noexcept { restart(when, period()); }

  /// As above, and keeps the schedule on the wall clock until it is reset without such a time. A
  /// step back postpones the next tick, and one forward may miss some, as a stall does.
  void reset_at(clamped_wall_time when) noexcept {
    const detail::held_lock held = timer_->core().lock();
    timer_->entry.start_at(when, timer_->core().wall());
    timer_->core().reschedule(held, timer_->entry, timer_->entry.deadline());
  }

  /// Cancels every wait whose handler has not started, and returns how many. No tick is used up.
  std::size_t cancel() noexcept { return timer_->cancel(); }

  /// Fails pending and later waits with `error::stopped`. So it ends a loop even while that is not
  /// waiting, which `cancel` does not.
  void close() noexcept { timer_->core().close(timer_->entry, detail::outcome::stopped); }

  /// Whether `close` has been called.
  [[nodiscard]] bool is_closed() const noexcept { return timer_->entry.closed.has_value(); }

  /// Waits for the next tick. Each tick goes to one wait, the oldest.
  ///
  /// Handler signature: `void(error_code)`; `operation_aborted` if cancelled, `error::stopped` or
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

  void restart(time_point first, duration period) noexcept {
    const detail::held_lock held = timer_->core().lock();
    timer_->entry.interval = period;
    timer_->entry.start_at(first);
    timer_->core().reschedule(held, timer_->entry, timer_->entry.deadline());
  }

  std::unique_ptr<base> timer_;
};

/// `basic_wheel_ticker` on any executor.
class wheel_ticker : public basic_wheel_ticker<> {
 public:
  using basic_wheel_ticker::basic_wheel_ticker;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
