#pragma once

#include <tickwheel/detail/asio/arena.hpp>
#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/binding.hpp>
#include <tickwheel/detail/asio/context_memory.hpp>
#include <tickwheel/detail/asio/driver_cache.hpp>
#include <tickwheel/detail/asio/erased_executor.hpp>
#include <tickwheel/detail/asio/queue_executor.hpp>
#include <tickwheel/detail/asio/real_wait_traits.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include TICKWHEEL_ASIO_HEADER(steady_timer.hpp)
#include TICKWHEEL_ASIO_HEADER(strand.hpp)

#include <atomic>
#include <chrono>

namespace tickwheel::detail {

/// Runs an engine on an Asio context: the system timer, the tick on a strand, and the turns.
///
/// The timers and the strand are made in the constructor. Their services are thus registered
/// before ours, and outlive it.
class driver final : event_loop {
 public:
  TICKWHEEL_DECL driver(asio::execution_context& context, const wheel_options& options);
  TICKWHEEL_DECL ~driver();

  [[nodiscard]] static driver& of(const engine& core) noexcept {
    return static_cast<driver&>(core.loop());
  }

  [[nodiscard]] engine& core() const noexcept { return *engine_; }
  [[nodiscard]] const run_queue& queue() const noexcept { return queue_; }
  [[nodiscard]] asio::execution_context& context() const noexcept { return queue_.context(); }
  [[nodiscard]] binding_cache& bindings() noexcept { return bindings_; }

  /// For one that `use_service` has returned, and so is not the loser of a race to be made.
  void enter_cache() noexcept { cache_.offer(context(), *this); }

  TICKWHEEL_DECL void shut_down() noexcept;

 private:
  using executor_type = queue_executor<arena::allocator<void>, true>;
  using timer_type =
      asio::basic_waitable_timer<std::chrono::steady_clock, real_wait_traits, executor_type>;

  class turn;

  template <class Function>
  struct timer_handler;

  TICKWHEEL_DECL void set_timer(time_point when) override;
  [[nodiscard]] TICKWHEEL_DECL bool cancel_timer() noexcept override;
  [[nodiscard]] bool has_reactor() const noexcept override { return run_queue::has_reactor; }
  TICKWHEEL_DECL void set_spare_timer(time_point when) override;
  TICKWHEEL_DECL void post_tick() noexcept override;
  TICKWHEEL_DECL void add_turn() override;
  void post_turns() noexcept override { queue_.post_batch(); }
  TICKWHEEL_DECL void post_tidy_up() noexcept override;
  TICKWHEEL_DECL void hold_work(bool hold) noexcept override;
  [[nodiscard]] bool running_here() const noexcept override { return queue_.running_here(); }
  [[nodiscard]] bool stopped() const noexcept override { return queue_.stopped(); }

  TICKWHEEL_DECL void tick();

  template <std::invocable Function>
  void post(Function function) noexcept;

  template <std::invocable<error_code> Function>
  void wait_uncounted(timer_type& timer, time_point when, Function function);

  context_memory<> memory_;
  engine::reference engine_;
  driver_cache& cache_;
  run_queue queue_;
  arena arena_;
  asio::strand<executor_type> strand_;
  timer_type timer_;
  timer_type spare_timer_;
  std::atomic<int> spare_waits_{0};
  std::atomic<int> uncounted_waits_{0};  // On either timer: taken off the context's count of work.
  binding_cache bindings_;
  slab_store turns_;  // Under the engine's lock.
#if defined(TICKWHEEL_HAS_IOCP)
  bool watched_ = false;
#endif
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/driver_impl.hpp>
#endif
