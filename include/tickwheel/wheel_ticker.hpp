#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/asio/timer_base.hpp>
#include <tickwheel/detail/support/require.hpp>

#include <cstdint>
#include <memory>

namespace tickwheel {

/// What a ticker does when a tick is delivered a whole period late, or more. That late tick itself
/// is always delivered.
enum class missed_tick : std::uint8_t {
  skip,   ///< Drop the missed ticks and keep to the schedule.
  burst,  ///< Deliver every missed tick, without waiting, and keep to the schedule.
  delay,  ///< Drop the missed ticks and start the schedule again from now.
};

/// A periodic timer that does not drift: tick `n` is due at `first + n * period`.
///
/// A move takes pending waits along; the source may then only be destroyed or assigned to.
///
/// Thread safety: distinct objects are safe, shared ones are not.
class wheel_ticker {
 public:
  using executor_type = boost::asio::any_io_executor;
  using duration = std::chrono::steady_clock::duration;
  using time_point = std::chrono::steady_clock::time_point;

  /// The first tick is one period from now. Takes an executor or an execution context.
  ///
  /// Throws `std::invalid_argument` unless `period` is positive.
  wheel_ticker(const detail::executor_or_context& ex, clamped_duration period,
               missed_tick policy = missed_tick::skip)
      : timer_(std::make_unique<base>(ex.get())) {
    timer_->entry.policy = policy;
    reset(period);
  }

  wheel_ticker(const detail::executor_or_context& ex, clamped_duration period, missed_tick policy,
               clamped_time_point first)
      : wheel_ticker(ex, period, policy) {
    reset_at(first);
  }

  [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_->executor(); }
  [[nodiscard]] duration period() const noexcept { return timer_->entry.period; }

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

  /// As above, with a new period.
  void reset(clamped_duration period) {
    detail::require_positive("the ticker's period", period);
    const time_point first = timer_->from_now(period);
    const detail::held_lock held = timer_->core().lock();
    timer_->entry.period = period;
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
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token =
                detail::default_token>
  auto async_wait(Token&& token = Token()) {
    return boost::asio::async_initiate<Token, void(boost::system::error_code)>(
        base::initiation(*timer_), token);
  }

 private:
  struct schedule final : detail::gate_entry {
    bool admit(time_point now) noexcept override {
      const duration late = detail::between(expiry, now);
      missed = static_cast<std::uint64_t>(late / period);
      if (missed != 0 && policy == missed_tick::skip) expiry = now - (late % period);
      if (missed != 0 && policy == missed_tick::delay) expiry = now;
      expiry = detail::later_by(expiry, period);
      return true;
    }

    duration period{};
    missed_tick policy{};
    std::uint64_t missed = 0;
  };

  using base = detail::timer_base<schedule, executor_type>;

  std::unique_ptr<base> timer_;
};

}  // namespace tickwheel
