#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/asio/timer_base.hpp>
#include <tickwheel/detail/core/activity_stamp.hpp>

#include <atomic>
#include <chrono>
#include <cstddef>

namespace tickwheel {
namespace detail {

struct idle_entry final : dynamic_entry {
  [[nodiscard]] time_point deadline() const noexcept override {
    return later_by(touched.get(), limit.load());
  }

  [[nodiscard]] bool blames_peer(time_point /*horizon*/) const noexcept override { return true; }

  std::atomic<duration> limit{};
  std::atomic<duration> margin{};
  activity_stamp touched;
};

}  // namespace detail

/// A timer that expires once a limit has passed without a touch. Construction counts as a touch.
///
/// Thread safety: `touch` is safe from any thread, beside anything but a move or destruction, even
/// with `wheel_options::single_threaded` or Asio's locking off. Otherwise, distinct objects are
/// safe and shared ones are not.
template <detail::io_executor Executor = detail::asio::any_io_executor>
class basic_idle_timer {
 public:
  using executor_type = Executor;                            ///< For handlers that have none.
  using duration = std::chrono::steady_clock::duration;      ///< Nanoseconds.
  using time_point = std::chrono::steady_clock::time_point;  ///< Real or virtual.

  /// The same timer on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    using other = basic_idle_timer<OtherExecutor>;  ///< That timer.
  };

  /// Takes an executor or an execution context. A limit that is not positive has passed already.
  basic_idle_timer(const detail::executor_or_context<Executor>& ex, clamped_duration limit)
      : timer_(ex.get()) {
    store_limit(limit);
    timer_.entry.touched.reset(timer_.core().clock().now());
  }

  /// The limit, the latest touch and pending waits move along.
  basic_idle_timer(basic_idle_timer&& other) noexcept : timer_(other.timer_.ref()) { take(other); }

  /// As above, from another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_idle_timer(basic_idle_timer<OtherExecutor>&& other)
      : timer_(Executor(other.get_executor())) {
    take(other);
  }

  /// Cancels this timer's waits, then takes the state of `other`, and its executor.
  basic_idle_timer& operator=(basic_idle_timer&& other) noexcept {
    if (this == &other) return *this;
    timer_.retire();
    timer_.rebind(other.timer_.ref());
    take(other);
    return *this;
  }

  basic_idle_timer(const basic_idle_timer&) = delete;             ///< Move-only.
  basic_idle_timer& operator=(const basic_idle_timer&) = delete;  ///< Move-only.

  /// Cancels every wait.
  ~basic_idle_timer() = default;

  /// Where handlers with no executor of their own run.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_.executor(); }

  /// Starts the limit afresh, for every wait whose handler has not started. Takes no lock,
  /// allocates nothing and completes nothing.
  ///
  /// Under a long limit it reads a coarse clock, and so may postpone expiry by up to eight kernel
  /// ticks more, but never by more than 1% of the limit.
  void touch() noexcept {
    detail::platform::prefetch(&timer_.entry.touched);
    const time_point coarse = detail::platform::coarse_now();
    const duration margin = timer_.entry.margin.load(std::memory_order_relaxed);
    timer_.entry.touched.raise_to(margin == duration::zero() ? timer_.core().clock().now()
                                                             : coarse + margin);
  }

  /// How long the timer may go without a touch.
  [[nodiscard]] duration limit() const noexcept { return timer_.entry.limit.load(); }

  /// Sets a limit that counts from the latest touch. Waits stay pending.
  void set_limit(clamped_duration limit) noexcept {
    detail::engine& core = timer_.core();
    const detail::held_lock held = core.lock();
    store_limit(limit);
    timer_.entry.touched.drop_margin(core.clock());
    core.reschedule(held, timer_.entry, expiry());
  }

  /// When the timer expires if there is no further touch.
  [[nodiscard]] time_point expiry() const noexcept { return timer_.entry.deadline(); }

  /// Cancels every wait whose handler has not started, and returns how many.
  std::size_t cancel() noexcept { return timer_.cancel(); }

  /// Waits until the limit has passed without a touch. Waiting is not itself a touch.
  ///
  /// Handler signature: `void(error_code)`; `operation_aborted` if cancelled, or
  /// `error::too_many_timers`.
  /// Executor: the handler's, else the timer's.
  /// Cancellation: terminal, partial and total.
  /// Lifetime: destroying the timer cancels the wait.
  template <detail::asio::completion_token_for<void(detail::error_code)> Token =
                detail::asio::default_completion_token_t<Executor>>
  auto async_wait(Token&& token = Token(), detail::call_site where = detail::call_site::current()) {
    return timer_.template async_wait<Token>(token, {detail::tool::idle_timer, where});
  }

 private:
  template <detail::io_executor>
  friend class basic_idle_timer;

  using base = detail::timer_base<detail::idle_entry, executor_type>;

  void store_limit(duration limit) noexcept {
    timer_.entry.limit.store(limit, std::memory_order_relaxed);
    timer_.entry.margin.store(timer_.core().clock().coarse_margin(limit),
                              std::memory_order_relaxed);
  }

  template <class OtherExecutor>
  void take(basic_idle_timer<OtherExecutor>& other) noexcept {
    store_limit(other.limit());
    timer_.entry.touched.reset(other.timer_.entry.touched.get());
    timer_.take_waits(other.timer_);
  }

  base timer_;
};

/// `basic_idle_timer` on any executor.
class idle_timer : public basic_idle_timer<> {
 public:
  using basic_idle_timer::basic_idle_timer;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
