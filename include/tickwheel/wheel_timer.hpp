#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/asio/clock_timer.hpp>
#include <tickwheel/detail/asio/other_asio.hpp>

#include TICKWHEEL_ASIO_HEADER(wait_traits.hpp)

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <thread>

namespace tickwheel {

namespace detail {
struct timer_access;
}

/// `asio::steady_timer` on a timing wheel; with `system_clock`, it is `basic_wall_timer`.
///
/// Two things differ. Deadlines round up, by at most a tick, and less for a short delay. And
/// cancellation is final: after `cancel`, `expires_*` or destruction, a wait whose handler has not
/// started gets `operation_aborted`, even if it was due.
///
/// Thread safety: distinct objects are safe, shared ones are not.
template <detail::io_executor Executor = detail::asio::any_io_executor,
          detail::timer_clock Clock = std::chrono::steady_clock>
class basic_wheel_timer {
 public:
  using executor_type = Executor;                 ///< For handlers that have none.
  using clock_type = Clock;                       ///< Virtual time does not move its `now()`.
  using duration = typename Clock::duration;      ///< The clock's.
  using time_point = typename Clock::time_point;  ///< Real or virtual.
  using traits_type =
      detail::asio::wait_traits<clock_type>;  ///< As `steady_timer`'s; not consulted.

  /// The same timer on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    using other = basic_wheel_timer<OtherExecutor, Clock>;  ///< That timer.
  };

  /// The timer starts out expired.
  explicit basic_wheel_timer(const executor_type& ex) : timer_(ex) {}

  /// Expires at `expiry`.
  basic_wheel_timer(const executor_type& ex, detail::clamped_time<Clock> expiry) : timer_(ex) {
    expires_at(expiry);
  }

  /// Expires `delay` from now.
  basic_wheel_timer(const executor_type& ex, clamped_duration delay) : timer_(ex) {
    expires_after(delay);
  }

  /// As the constructor that takes an executor, on that of `context`.
  /// @{
  template <detail::execution_context Context>
  explicit basic_wheel_timer(Context& context)
      : basic_wheel_timer(executor_type(context.get_executor())) {}

  template <detail::execution_context Context>
  basic_wheel_timer(Context& context, detail::clamped_time<Clock> expiry)
      : basic_wheel_timer(executor_type(context.get_executor()), expiry) {}

  template <detail::execution_context Context>
  basic_wheel_timer(Context& context, clamped_duration delay)
      : basic_wheel_timer(executor_type(context.get_executor()), delay) {}
  /// @}

  /// @cond
  // Never chosen. It makes an executor of the other Asio an error that says so.
  template <detail::not_from_other_asio Other, class... When>
    requires detail::from_other_asio<Other>
  explicit basic_wheel_timer(const Other& ex, const When&... when);
  /// @endcond

  /// Pending waits move along. `other` is left as if newly made on its executor.
  basic_wheel_timer(basic_wheel_timer&& other) noexcept : timer_(other.timer_.ref()) {
    timer_.take_waits(other.timer_);
  }

  /// As above, from another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_wheel_timer(basic_wheel_timer<OtherExecutor, Clock>&& other)
      : timer_(executor_type(other.get_executor())) {
    timer_.take_waits(other.timer_);
  }

  /// Cancels this timer's waits, then takes those of `other`, and its executor.
  basic_wheel_timer& operator=(basic_wheel_timer&& other) noexcept {
    if (this == &other) return *this;
    timer_.retire();
    timer_.rebind(other.timer_.ref());
    timer_.take_waits(other.timer_);
    return *this;
  }

  /// As above, from another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_wheel_timer& operator=(basic_wheel_timer<OtherExecutor, Clock>&& other) {
    *this = basic_wheel_timer(std::move(other));
    return *this;
  }

  basic_wheel_timer(const basic_wheel_timer&) = delete;             ///< Move-only.
  basic_wheel_timer& operator=(const basic_wheel_timer&) = delete;  ///< Move-only.

  /// Cancels every wait.
  ~basic_wheel_timer() = default;

  /// Where handlers with no executor of their own run.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_.executor(); }

  /// The deadline, before it is rounded up to a tick.
  [[nodiscard]] time_point expiry() const noexcept { return timer_.expiry(); }

  /// Cancels every wait whose handler has not started, and returns how many.
  std::size_t cancel() noexcept { return timer_.cancel(); }

  /// Cancels the oldest wait whose handler has not started. Returns 0 or 1.
  std::size_t cancel_one() noexcept { return timer_.cancel(1); }

  /// Sets the deadline and cancels as `cancel` does.
  std::size_t expires_at(detail::clamped_time<Clock> expiry) noexcept {
    return timer_.reset(expiry);
  }

  /// As `expires_at`, for `delay` from now.
  std::size_t expires_after(clamped_duration delay) noexcept {
    return timer_.reset(detail::later_by(timer_.now(), delay));
  }

  /// Moves the deadline either way. Every wait whose handler has not started stays pending.
  void reschedule_at(clamped_time_point expiry) noexcept
    requires Clock::is_steady
  {
    timer_.reschedule(expiry);
  }

  /// As `reschedule_at`, for `delay` from now.
  void reschedule_after(clamped_duration delay) noexcept
    requires Clock::is_steady
  {
    const time_point now = timer_.now();
    timer_.reschedule(detail::later_by(now, delay), now);
  }

  /// Blocks until the deadline. On virtual time, moves the clock there instead.
  void wait() {
    const auto time_left = [&] { return detail::between(timer_.now(), timer_.when()); };
    if (timer_.core().clock().is_virtual()) return timer_.core().advance(time_left());
    // In parts, to notice a step of the wall clock.
    for (auto left = time_left(); left.count() > 0; left = time_left()) {
      std::this_thread::sleep_for(std::min<detail::duration>(left, std::chrono::seconds(1)));
    }
  }

  /// As `wait()`. Clears `ec`.
  void wait(detail::error_code& ec) {
    wait();
    ec = {};
  }

  /// Waits for the deadline. Never completes inside this call.
  ///
  /// Handler signature: `void(error_code)`; `operation_aborted` if cancelled, or
  /// `error::too_many_timers`.
  /// Executor: the handler's, else the timer's.
  /// Cancellation: terminal, partial and total.
  /// Lifetime: destroying the timer cancels the wait.
  template <detail::asio::completion_token_for<void(detail::error_code)> Token =
                detail::asio::default_completion_token_t<Executor>>
  auto async_wait(Token&& token = Token(), detail::call_site where = detail::call_site::current()) {
    constexpr auto kind = Clock::is_steady ? detail::tool::wheel_timer : detail::tool::wall_timer;
    return timer_.template async_wait<Token>(token, {kind, where});
  }

#if !defined(TICKWHEEL_ASIO_NO_DEPRECATED)
  /// Deprecated by Asio, and kept for code that still calls it. Never fails.
  /// @{
  std::size_t cancel(detail::error_code& ec) noexcept { return detail::succeed(ec, cancel()); }
  std::size_t cancel_one(detail::error_code& ec) noexcept {
    return detail::succeed(ec, cancel_one());
  }
  [[nodiscard]] time_point expires_at() const noexcept { return expiry(); }

  std::size_t expires_at(detail::clamped_time<Clock> expiry, detail::error_code& ec) noexcept {
    return detail::succeed(ec, expires_at(expiry));
  }

  [[nodiscard]] duration expires_from_now() const noexcept {
    return std::chrono::ceil<duration>(detail::between(timer_.now(), timer_.when()));
  }

  std::size_t expires_from_now(clamped_duration delay) noexcept { return expires_after(delay); }

  std::size_t expires_from_now(clamped_duration delay, detail::error_code& ec) noexcept {
    return detail::succeed(ec, expires_after(delay));
  }
  /// @}
#endif

 private:
  template <detail::io_executor, detail::timer_clock>
  friend class basic_wheel_timer;
  friend struct detail::timer_access;

  // No private type has a name, since it would hide one of yours in a class derived from this.
  detail::clock_timer<Clock, Executor> timer_;
};

/// `basic_wheel_timer` on any executor.
using wheel_timer = basic_wheel_timer<>;

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
