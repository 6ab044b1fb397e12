#pragma once

#include <tickwheel/detail/asio/executor_ref.hpp>
#include <tickwheel/detail/asio/wait_handler.hpp>
#include <tickwheel/detail/core/timer_entry.hpp>

#include <memory>

namespace tickwheel::detail {

/// An entry with its executor: what every public timer is made of. Destruction cancels.
template <std::derived_from<timer_entry> Entry, io_executor Executor>
class timer_base : pinned {
 public:
  class initiation {
   public:
    using executor_type = Executor;

    explicit initiation(timer_base& timer) noexcept : timer_(&timer) {}
    [[nodiscard]] const Executor& get_executor() const noexcept { return timer_->executor(); }

    template <class Handler>
    void operator()(Handler&& handler) const {
      timer_->start(std::forward<Handler>(handler));
    }

   private:
    timer_base* timer_;
  };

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

  /// A cheaper time that is not before `now()`.
  [[nodiscard]] time_point not_before_now() const noexcept {
    platform::prefetch(&entry);
    return core().clock().not_before_now();
  }

  [[nodiscard]] time_point from_now(duration delay) const noexcept {
    return later_by(now(), delay);
  }

  template <class Handler>
  void start(Handler&& handler) {
    start_wait(executor_, on_entry{entry}, std::forward<Handler>(handler));
  }

  std::size_t cancel(std::size_t most = engine::all_waits) noexcept {
    return engaged() ? core().cancel(entry, most) : 0;
  }

  std::size_t reset(time_point expiry) noexcept {
    if (engaged()) return core().reset(entry, expiry);
    entry.expiry = expiry;
    return 0;
  }

  void reschedule(time_point expiry, time_point not_before_now = never) noexcept {
    core().reschedule(core().lock(), entry, expiry, not_before_now);
  }

  /// Cancels, and makes the engine let go of the entry.
  void retire() noexcept {
    if (engaged()) core().retire(entry);
  }

  /// Takes the expiry and the waits of `other`. Both are on the same service.
  template <class OtherExecutor>
  void take_waits(timer_base<Entry, OtherExecutor>& other) noexcept {
    if (other.entry.unbatched()) entry.set_unbatched();
    if (other.engaged()) {
      core().transfer(other.entry, entry);
    } else {
      entry.expiry = other.entry.expiry;
      entry.skips_round = other.entry.skips_round;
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
  executor_ref<Executor> executor_;
};

}  // namespace tickwheel::detail
