#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/asio/timer_base.hpp>

#include TICKWHEEL_ASIO_HEADER(wait_traits.hpp)

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <thread>

namespace tickwheel {

/// `asio::system_timer` on a timing wheel, with the promises of `wheel_timer`.
///
/// A wait never completes while the wall clock is before the deadline, even if the clock is stepped
/// back. After a step forward, or a resume, it completes within about a second.
///
/// Thread safety: distinct objects are safe, shared ones are not.
template <detail::io_executor Executor = detail::asio::any_io_executor>
class basic_wall_timer {
 public:
  using executor_type = Executor;                ///< For handlers that have none.
  using clock_type = std::chrono::system_clock;  ///< Virtual time does not move its `now()`.
  using duration = clock_type::duration;         ///< The clock's.
  using time_point = clock_type::time_point;     ///< Real or virtual.
  using traits_type = detail::asio::wait_traits<clock_type>;  ///< Not consulted.

  /// The same timer on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    using other = basic_wall_timer<OtherExecutor>;  ///< That timer.
  };

  /// The timer starts out expired.
  explicit basic_wall_timer(const executor_type& ex) : timer_(ex) {
    timer_.entry.wall.clock = &timer_.core().wall();
  }

  /// Expires at `expiry`.
  basic_wall_timer(const executor_type& ex, clamped_wall_time expiry) : basic_wall_timer(ex) {
    expires_at(expiry);
  }

  /// Expires when the wall clock shows `delay` more than it does now.
  basic_wall_timer(const executor_type& ex, clamped_duration delay) : basic_wall_timer(ex) {
    expires_after(delay);
  }

  /// As the constructor that takes an executor, on that of `context`.
  /// @{
  template <detail::execution_context Context>
  explicit basic_wall_timer(Context& context)
      : basic_wall_timer(executor_type(context.get_executor())) {}

  template <detail::execution_context Context>
  basic_wall_timer(Context& context, clamped_wall_time expiry)
      : basic_wall_timer(executor_type(context.get_executor()), expiry) {}

  template <detail::execution_context Context>
  basic_wall_timer(Context& context, clamped_duration delay)
      : basic_wall_timer(executor_type(context.get_executor()), delay) {}
  /// @}

  /// Pending waits move along. `other` is left as if newly made on its executor.
  basic_wall_timer(basic_wall_timer&& other) noexcept : timer_(other.timer_.ref()) { take(other); }

  /// As above, from another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_wall_timer(basic_wall_timer<OtherExecutor>&& other)
      : timer_(executor_type(other.get_executor())) {
    take(other);
  }

  /// Cancels this timer's waits, then takes those of `other`, and its executor.
  basic_wall_timer& operator=(basic_wall_timer&& other) noexcept {
    if (this == &other) return *this;
    timer_.retire();
    timer_.rebind(other.timer_.ref());
    take(other);
    return *this;
  }

  /// As above, from another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_wall_timer& operator=(basic_wall_timer<OtherExecutor>&& other) {
    *this = basic_wall_timer(std::move(other));
    return *this;
  }

  basic_wall_timer(const basic_wall_timer&) = delete;             ///< Move-only.
  basic_wall_timer& operator=(const basic_wall_timer&) = delete;  ///< Move-only.

  /// Cancels every wait.
  ~basic_wall_timer() = default;

  /// Where handlers with no executor of their own run.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_.executor(); }

  /// The deadline; `time_point::max()` for one that never comes.
  [[nodiscard]] time_point expiry() const noexcept {
    const detail::wall_time when = timer_.entry.wall.when;
    return when == detail::wall_time::max() ? time_point::max() : std::chrono::ceil<duration>(when);
  }

  /// Cancels every wait whose handler has not started, and returns how many.
  std::size_t cancel() noexcept { return timer_.cancel(); }

  /// Cancels the oldest wait whose handler has not started. Returns 0 or 1.
  std::size_t cancel_one() noexcept { return timer_.cancel(1); }

  /// Sets the deadline and cancels as `cancel` does.
  std::size_t expires_at(clamped_wall_time expiry) noexcept {
    const std::size_t cancelled = cancel();
    timer_.retire();
    timer_.entry.wall.when = expiry;
    return cancelled;
  }

  /// As `expires_at`, for `delay` after what the wall clock shows now.
  std::size_t expires_after(clamped_duration delay) noexcept {
    return expires_at(detail::later_by(timer_.core().wall().now(), delay));
  }

  /// Blocks until the deadline. On virtual time, moves the clock there instead.
  void wait() {
    detail::engine& core = timer_.core();
    const auto time_left = [&] {
      return detail::between(core.wall().now(), timer_.entry.wall.when);
    };
    if (core.clock().is_virtual()) return core.advance(time_left());
    // In parts, to notice a step.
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
    return timer_.template async_wait<Token>(token, {detail::tool::wall_timer, where});
  }

#if !defined(TICKWHEEL_ASIO_NO_DEPRECATED)
  /// Deprecated by Asio, and kept for code that still calls it. Never fails.
  /// @{
  std::size_t cancel(detail::error_code& ec) noexcept { return detail::succeed(ec, cancel()); }
  std::size_t cancel_one(detail::error_code& ec) noexcept {
    return detail::succeed(ec, cancel_one());
  }
  [[nodiscard]] time_point expires_at() const noexcept { return expiry(); }

  std::size_t expires_at(clamped_wall_time expiry, detail::error_code& ec) noexcept {
    return detail::succeed(ec, expires_at(expiry));
  }

  [[nodiscard]] duration expires_from_now() const noexcept {
    return std::chrono::ceil<duration>(
        detail::between(timer_.core().wall().now(), timer_.entry.wall.when));
  }

  std::size_t expires_from_now(clamped_duration delay) noexcept { return expires_after(delay); }

  std::size_t expires_from_now(clamped_duration delay, detail::error_code& ec) noexcept {
    return detail::succeed(ec, expires_after(delay));
  }
  /// @}
#endif

 private:
  template <detail::io_executor>
  friend class basic_wall_timer;

  template <class OtherExecutor>
  void take(basic_wall_timer<OtherExecutor>& other) noexcept {
    timer_.entry.wall.clock = other.timer_.entry.wall.clock;
    timer_.entry.wall.when = other.timer_.entry.wall.when;
    timer_.take_waits(other.timer_);
    other.timer_.entry.wall.when = {};
  }

  detail::timer_base<detail::wall_entry, Executor> timer_;
};

/// `basic_wall_timer` on any executor.
using wall_timer = basic_wall_timer<>;

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
