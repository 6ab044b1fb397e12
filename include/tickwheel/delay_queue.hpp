#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/detail/asio/initiation.hpp>
#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/queue/delay_state.hpp>

#include <concepts>
#include <memory>
#include <optional>
#include <vector>

namespace tickwheel {

/// Identifies a value in a `delay_queue`. It is safe to use after that value has left the queue:
/// it then matches nothing, and is never reused for another value.
class delay_key {
 public:
  /// A key that matches nothing.
  delay_key() noexcept = default;

  /// For sorted containers. The order says nothing about deadlines.
  friend auto operator<=>(const delay_key&, const delay_key&) = default;

 private:
  template <std::move_constructible, detail::io_executor>
  friend class delay_queue;

  explicit delay_key(const detail::delay_ticket& ticket) noexcept : ticket_(ticket) {}

  detail::delay_ticket ticket_;
};

/// A queue whose values can be popped once their deadlines have passed, earliest first. Values with
/// equal deadlines leave in the order that they were pushed or last rescheduled.
///
/// Only a pending `async_pop` counts as a wait; the values alone do not keep `run()` alive.
///
/// Thread safety: every member but a move and destruction is safe from any thread, unless
/// `wheel_options::single_threaded` is set or Asio's locking is off. `T` is moved while the queue's
/// lock is held, so its move constructor must not use the queue.
template <std::move_constructible T, detail::io_executor Executor = detail::asio::any_io_executor>
class delay_queue {
  using error_code = detail::error_code;

 public:
  using executor_type = Executor;  ///< For handlers that have none.
  using value_type = T;            ///< What is pushed.
  using key_type = delay_key;      ///< What a push returns.

  /// What `async_pop` passes to its handler. A pop that fails has to pass something too, so this is
  /// `std::optional<T>` if `T` has no default constructor.
  using pop_result = std::conditional_t<std::default_initializable<T>, T, std::optional<T>>;

  /// The same queue on another type of executor.
  template <class OtherExecutor>
  struct rebind_executor {
    using other = delay_queue<T, OtherExecutor>;  ///< That queue.
  };

  /// Takes an executor or an execution context.
  explicit delay_queue(const detail::executor_or_context<Executor>& ex)
      : state_(
            std::make_shared<detail::delay_state<T>>(detail::to_any_executor(ex.get()), ex.site())),
        executor_(ex.get()) {}

  /// Values, keys and pending pops move along. `other` may then only be destroyed or assigned to.
  delay_queue(delay_queue&& other) noexcept = default;

  /// As above, from another type of executor.
  template <std::convertible_to<Executor> OtherExecutor>
  delay_queue(delay_queue<T, OtherExecutor>&& other)
      : state_(std::move(other.state_)), executor_(std::move(other.executor_)) {}

  /// Destroys this queue's values and cancels its pops, then moves as the constructor does.
  delay_queue& operator=(delay_queue&& other) noexcept {
    delay_queue old(std::move(other));
    executor_ = old.executor_;
    state_.swap(old.state_);
    return *this;
  }

  delay_queue(const delay_queue&) = delete;             ///< Move-only.
  delay_queue& operator=(const delay_queue&) = delete;  ///< Move-only.

  /// Destroys the values, and cancels the pops.
  ~delay_queue() {
    if (state_) state_->discard();
  }

  /// Where handlers with no executor of their own run.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor_; }

  /// Adds a value that is due at `when`.
  ///
  /// If the queue is closed, throws `system_error` with `error::stopped`, and leaves `value` as it
  /// was.
  template <std::convertible_to<T> Value = T>
  delay_key push_at(clamped_time_point when, Value&& value) {
    const auto ticket = state_->push(when, std::forward<Value>(value));
    if (!ticket) throw detail::system_error(error::stopped, "tickwheel: cannot push");
    return delay_key(*ticket);
  }

  /// As `push_at`, for `delay` from now.
  template <std::convertible_to<T> Value = T>
  delay_key push_after(clamped_duration delay, Value&& value) {
    return push_at(state_->timer.from_now(delay), std::forward<Value>(value));
  }

  /// Gives a value an earlier or later deadline, even if it is due already. Returns false if the
  /// value has left the queue.
  bool reschedule_at(const delay_key& key, clamped_time_point when) {
    return state_->reschedule(key.ticket_, when);
  }

  /// As `reschedule_at`, for `delay` from now.
  bool reschedule_after(const delay_key& key, clamped_duration delay) {
    return reschedule_at(key, state_->timer.from_now(delay));
  }

  /// Removes the value and returns it, due or not. Returns nothing if it has left the queue.
  std::optional<T> take(const delay_key& key) { return state_->erase(key.ticket_); }

  /// The same as `take`.
  std::optional<T> erase(const delay_key& key) { return take(key); }

  /// The value's deadline, or nothing if it has left the queue.
  [[nodiscard]] std::optional<std::chrono::steady_clock::time_point> expiry(
      const delay_key& key) const {
    return state_->expiry(key.ticket_);
  }

  /// Removes and returns the earliest value, if it is due.
  [[nodiscard]] std::optional<T> try_pop() { return state_->try_pop(); }

  /// Removes every value, due or not, in deadline order.
  std::vector<T> take_all() { return state_->take_all(); }

  /// The number of values, due or not.
  [[nodiscard]] std::size_t size() const noexcept { return state_->timer.entry.size(); }

  /// Whether `size()` is zero.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// Cancels every `async_pop` whose handler has not started, and returns how many. They take no
  /// value, and the queue stays open.
  std::size_t cancel() noexcept { return state_->timer.cancel(); }

  /// Refuses further pushes, and fails pending and later `async_pop`s with `error::stopped`. The
  /// values stay, for `try_pop`, `take` and `take_all`.
  void close() noexcept { state_->close(detail::outcome::stopped); }

  /// Whether `close` has been called.
  [[nodiscard]] bool is_closed() const noexcept { return state_->closed(); }

  /// Waits for a value that is due. Consumers are served in the order that they began.
  ///
  /// Handler signature: `void(error_code, pop_result)`; `operation_aborted` if cancelled,
  /// `error::stopped` or `error::too_many_timers`. A pop that fails has taken nothing.
  /// Executor: the handler's, else the queue's.
  /// Cancellation: terminal, partial and total.
  /// Lifetime: destroying the queue cancels the pop.
  template <detail::asio::completion_token_for<void(error_code, pop_result)> Token =
                detail::asio::default_completion_token_t<Executor>>
  auto async_pop(Token&& token = Token(), detail::call_site where = detail::call_site::current()) {
    const auto start = [self = state_, where]<class Handler>(Handler&& handler) {
      self->timer.start(
          detail::intercept(std::forward<Handler>(handler), detail::consumer<T, pop_result>{self}),
          {detail::tool::queue, where, self->made_at});
    };
    return detail::asio::async_initiate<Token, void(error_code, pop_result)>(
        detail::initiate_on(state_->timer.executor(), start), token);
  }

 private:
  template <std::move_constructible, detail::io_executor>
  friend class delay_queue;

  std::shared_ptr<detail::delay_state<T>> state_;
  Executor executor_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
