#pragma once

#include <tickwheel/detail/asio/executor_ref.hpp>
#include <tickwheel/detail/asio/initiation.hpp>
#include <tickwheel/detail/asio/wait_handler.hpp>
#include <tickwheel/detail/core/timer_entry.hpp>

#include <memory>

namespace tickwheel::detail {

/// For Asio's deprecated overloads that take an `error_code`.
inline std::size_t succeed(error_code& ec, std::size_t count) noexcept {
  ec = {};
  return count;
}

/// An entry with its executor: what every public timer is made of. Destruction cancels.
template <std::derived_from<timer_entry> Entry, io_executor Executor>
class timer_base : pinned {
 public:
  explicit timer_base(const executor_ref<Executor>& ex) noexcept : executor_(ex) {}
  explicit timer_base(const Executor& ex) : executor_(ex) {}

  /// For an entry that is made from its engine.
  timer_base(const executor_ref<Executor>& ex, std::in_place_t /*tag*/)
      : entry(ex.core()), executor_(ex) {}

  ~timer_base() { retire(); }

  [[nodiscard]] const executor_ref<Executor>& ref() const noexcept { return executor_; }
  [[nodiscard]] const Executor& executor() const noexcept { return executor_.get(); }
  [[nodiscard]] engine& core() const noexcept { return executor_.core(); }

  /// The service's time.
  [[nodiscard]] time_point now() const noexcept {
    // Reading the clock waits for earlier loads, but not for prefetches: so a cold timer arrives
    // during the read, provided that nothing of it is looked at before.
    platform::prefetch(&entry, sizeof(Entry));
    const time_point real = std::chrono::steady_clock::now();
    return core().clock().now(real);
  }

  [[nodiscard]] time_point from_now(duration delay) const noexcept {
    return later_by(now(), delay);
  }

  template <class Token>
  auto async_wait(std::remove_reference_t<Token>& token, const origin& source) {
    auto begin = [this, source]<class Handler>(Handler&& handler) {
      this->start(std::forward<Handler>(handler), source);
    };
    // The executor itself may be freed if the timer is assigned to before the wait starts.
    using on_timer = initiation<const Executor&, decltype(begin), const executor_ref<Executor>&>;
    return asio::async_initiate<Token, void(error_code)>(on_timer{executor_, begin}, token);
  }

  template <class Handler>
  void start(Handler&& handler, const origin& source) {
    start_wait(executor_, on_entry{entry, source}, std::forward<Handler>(handler));
  }

  std::size_t cancel(std::size_t most = engine::all_waits) noexcept {
    if (!engaged()) return 0;
    track_cancel();
    return core().cancel(entry, most);
  }

  std::size_t reset(time_point expiry) noexcept {
    if (!engaged()) {
      entry.expiry = expiry;
      return 0;
    }
    track_cancel();
    return core().reset(entry, expiry);
  }

  void reschedule(time_point expiry, std::optional<time_point> now = {}) noexcept {
    core().reschedule(core().lock(), entry, expiry, now);
  }

  /// Cancels, and makes the engine let go of the entry.
  void retire() noexcept {
    if (engaged()) core().retire(entry);
  }

  /// Takes the expiry and the waits of `other`. Both are on the same service.
  template <class OtherExecutor>
  void take_waits(timer_base<Entry, OtherExecutor>& other) noexcept {
    if (other.engaged()) {
      core().transfer(other.entry, entry);
    } else {
      entry.expiry = other.entry.expiry;
    }
    other.entry.expiry = {};
  }

  void rebind(const executor_ref<Executor>& ex) noexcept {
    BOOST_ASSERT(!engaged());
    // Some executors cannot be assigned.
    std::destroy_at(&executor_);
    std::construct_at(&executor_, ex);
  }

  [[nodiscard]] bool engaged() const noexcept { return entry.state() != entry_state::idle; }

  Entry entry;

 private:
  void track_cancel() noexcept {
    tracked_wait::cancelled([this]() -> auto& { return driver::of(core()).context(); }, &entry);
  }

  executor_ref<Executor> executor_;
};

}  // namespace tickwheel::detail
