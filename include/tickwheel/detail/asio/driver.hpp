#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/bare_context.hpp>
#include <tickwheel/detail/asio/binding.hpp>
#include <tickwheel/detail/asio/driver_cache.hpp>
#include <tickwheel/detail/asio/real_wait_traits.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include TICKWHEEL_ASIO_HEADER(steady_timer.hpp)
#include TICKWHEEL_ASIO_HEADER(bind_executor.hpp)  // Programs may count on getting it from here.
#include TICKWHEEL_ASIO_HEADER(strand.hpp)

#include <chrono>

namespace tickwheel::detail {

/// Runs an engine on an Asio context: one system timer, and the tick on a strand.
///
/// The timer and the strand are made in the constructor. Their services are thus registered
/// before ours, and outlive it.
class driver final : event_loop {
 public:
  TICKWHEEL_DECL driver(asio::execution_context& context, const wheel_options& options);
  TICKWHEEL_DECL ~driver();

  [[nodiscard]] engine& core() const noexcept { return *engine_; }
  [[nodiscard]] bare_context& context() noexcept { return context_; }

  /// For one that `use_service` has returned, and so is not the loser of a race to be made.
  void enter_cache(const asio::execution_context& owner) noexcept { cache_.offer(owner, *this); }

  /// For an executor that `is_plain`.
  [[nodiscard]] const binding& plain_binding(const asio::any_io_executor& ex) {
    context_.keep_plain(ex);
    return plain_;
  }

  /// For any other. Returns a new reference.
  [[nodiscard]] TICKWHEEL_DECL counted_binding* bind(const asio::any_io_executor& ex);

  void shut_down() noexcept {
    engine_->shut_down();
    context_.shut_down();
  }

 private:
  using executor_type = bare_context::executor_type;
  using clock = std::chrono::steady_clock;

  using reserved_memory = operation_memory<3>;

  struct extra_drain {
    reserved_memory memory;
    std::uint32_t slab;
  };

  TICKWHEEL_DECL void post_tick() noexcept override;
  TICKWHEEL_DECL void post_drain() noexcept override;
  TICKWHEEL_DECL void post_extra_drain() override;
  TICKWHEEL_DECL void post_probe() noexcept override;
  TICKWHEEL_DECL void post_abort_drain() noexcept override;
  TICKWHEEL_DECL void sleep_until(time_point when) override;
  TICKWHEEL_DECL void interrupt() noexcept override;
  TICKWHEEL_DECL void hold_work(bool hold) noexcept override;
  [[nodiscard]] TICKWHEEL_DECL bool can_batch() const noexcept override;

  TICKWHEEL_DECL void woken(bool time_came);
  TICKWHEEL_DECL void drain();
  TICKWHEEL_DECL void watch_for_shutdown() noexcept;

  template <std::invocable Function>
  void post_in(reserved_memory& memory, Function function) noexcept;

  template <std::invocable Batch>
  void run_batch(Batch batch);

  engine::reference engine_;
  driver_cache& cache_;
  bare_context context_;
  binding plain_{engine_.get(), this, &context_.plain()};
  asio::strand<executor_type> strand_;
  asio::basic_waitable_timer<clock, real_wait_traits, executor_type> timer_;
  binding_cache strands_;
  reserved_memory tick_memory_{};
  reserved_memory drain_memory_{};
  reserved_memory probe_memory_{};
  reserved_memory abort_memory_{};
#if defined(BOOST_ASIO_HAS_IOCP)
  reserved_memory watch_memory_{};
  bool watched_ = false;
#endif
  slab_store extra_drains_{sizeof(extra_drain), alignof(extra_drain)};  // Under the engine's lock.
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/driver_impl.hpp>
#endif
