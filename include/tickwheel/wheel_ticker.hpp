#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/intercept.hpp>
#include <tickwheel/detail/require.hpp>
#include <tickwheel/detail/timer_base.hpp>

#include <cstdint>
#include <memory>
#include <mutex>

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
      : state_(std::make_shared<state>(ex.get(), policy)) {
    reset(period);
  }

  wheel_ticker(const detail::executor_or_context& ex, clamped_duration period, missed_tick policy,
               clamped_time_point first)
      : wheel_ticker(ex, period, policy) {
    reset_at(first);
  }

  /// Pending waits move along. `other` may then only be destroyed or assigned to.
  wheel_ticker(wheel_ticker&& other) noexcept = default;

  wheel_ticker& operator=(wheel_ticker&& other) noexcept {
    wheel_ticker old(std::move(other));
    state_.swap(old.state_);
    return *this;
  }

  wheel_ticker(const wheel_ticker&) = delete;
  wheel_ticker& operator=(const wheel_ticker&) = delete;

  ~wheel_ticker() {
    if (state_) cancel();
  }

  [[nodiscard]] const executor_type& get_executor() const noexcept {
    return state_->timer.executor();
  }

  [[nodiscard]] duration period() const noexcept { return read(&state::period); }

  /// When the next tick is due.
  [[nodiscard]] time_point expiry() const noexcept { return read(&state::next); }

  /// How many further ticks had become due when the latest one was delivered.
  [[nodiscard]] std::uint64_t missed() const noexcept { return read(&state::missed); }

  /// Makes the next tick due one period from now. Waits stay pending.
  void reset() noexcept { reset_at(state_->timer.from_now(period())); }

  /// As above, with a new period.
  void reset(clamped_duration period) {
    detail::require_positive("the ticker's period", period);
    const std::lock_guard held(state_->mutex);
    state_->period = period;
    state_->set_next(state_->timer.from_now(period));
  }

  /// Makes the next tick due at `when`. Waits stay pending.
  void reset_at(clamped_time_point when) noexcept {
    const std::lock_guard held(state_->mutex);
    state_->set_next(when);
  }

  /// Cancels every wait whose handler has not started, and returns how many. No tick is used up.
  std::size_t cancel() noexcept {
    const std::lock_guard held(state_->mutex);
    ++state_->cancels;
    return state_->timer.cancel();
  }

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
    const auto start = [self = state_]<class Handler>(Handler&& handler) {
      std::unique_lock held(self->mutex);
      claim next{self, self->cancels};
      held.unlock();
      self->timer.start(detail::intercept(std::forward<Handler>(handler), std::move(next)));
    };
    return boost::asio::async_initiate<Token, void(boost::system::error_code)>(
        detail::initiate_on(get_executor(), start), token);
  }

 private:
  // The mutex is for handlers that run beside each other, or beside the ticker's owner.
  struct state {
    state(const executor_type& ex, missed_tick when_late) : timer(ex), policy(when_late) {}

    void set_next(time_point when) noexcept {
      next = when;
      timer.reschedule(when);
    }

    void advance(time_point now) noexcept {
      const duration late = detail::between(next, now);
      missed = static_cast<std::uint64_t>(late / period);
      time_point from = next;
      if (missed != 0 && policy == missed_tick::skip) from = now - (late % period);
      if (missed != 0 && policy == missed_tick::delay) from = now;
      set_next(detail::later_by(from, period));
    }

    std::recursive_mutex mutex;
    detail::timer_base<detail::timer_entry, executor_type> timer;
    missed_tick policy;
    duration period{};
    time_point next;
    std::uint64_t missed = 0;
    std::uint64_t cancels = 0;
  };

  /// Takes the tick, or waits on if another thread's wait got there first.
  struct claim {
    template <class Handler>
    void operator()(Handler&& handler, boost::system::error_code ec) && {
      if (!ec) {
        const std::lock_guard held(self->mutex);
        if (const time_point now = self->timer.core().clock().now(); now >= self->next) {
          self->advance(now);
        } else if (self->cancels != cancels) {
          ec = boost::asio::error::operation_aborted;
        } else {
          self->timer.start(detail::intercept(std::forward<Handler>(handler), *this), true);
          return;
        }
      }
      std::forward<Handler>(handler)(ec);
    }

    std::shared_ptr<state> self;
    std::uint64_t cancels;
  };

  template <class Field>
  [[nodiscard]] Field read(Field state::* field) const noexcept {
    const std::lock_guard held(state_->mutex);
    return (*state_).*field;
  }

  std::shared_ptr<state> state_;
};

}  // namespace tickwheel
