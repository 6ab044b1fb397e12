#pragma once

#include <tickwheel/detail/asio/abort_carriers.hpp>
#include <tickwheel/detail/asio/arena.hpp>
#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/binding.hpp>
#include <tickwheel/detail/asio/context_memory.hpp>
#include <tickwheel/detail/asio/driver_cache.hpp>
#include <tickwheel/detail/asio/erased_executor.hpp>
#include <tickwheel/detail/asio/marker.hpp>
#include <tickwheel/detail/asio/timer_queue.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/core/event_loop.hpp>

#include TICKWHEEL_ASIO_HEADER(strand.hpp)

#include <atomic>

namespace tickwheel::detail {

/// Runs an engine on an Asio context: the wake-up, the tick on its strand, and the marker.
///
/// The services that it uses are made in its constructor, and so outlive ours.
class driver final : event_loop, timer_queue {
 public:
  TICKWHEEL_DECL driver(asio::execution_context& context, const wheel_options& options);
  TICKWHEEL_DECL ~driver() override;

  [[nodiscard]] static driver& of(const engine& core) noexcept {
    return static_cast<driver&>(core.loop());
  }

  [[nodiscard]] engine& core() const noexcept { return *engine_; }
  [[nodiscard]] run_queue& queue() noexcept { return queue_; }
  [[nodiscard]] asio::execution_context& context() const noexcept { return queue_.context(); }
  [[nodiscard]] binding_cache& bindings() noexcept { return bindings_; }

  /// For one that `use_service` has returned, and so is not the loser of a race to be made.
  void enter_cache() noexcept { cache_.offer(context(), *this); }

  void note_fork_child() { marker_.reopen(); }

  void shut_down() noexcept {
    engine_->shut_down();
    in_use_ = false;
  }

 private:
  class ring_op;

  /// Takes the tick to its strand.
  struct tick_op final : operation {
    explicit tick_op(driver& home) noexcept : operation(this), owner(home) {}
    TICKWHEEL_DECL void run(bool called);

    driver& owner;
    tick_times times;
    std::atomic<bool> queued{false};  // Until the tick has begun, and has read `times`.
  };

  TICKWHEEL_DECL time_point expired(time_point set_for, time_point now,
                                    operations& ready) noexcept override;
  void shutting_down() noexcept override { shut_down(); }

  TICKWHEEL_DECL void wake_at(time_point when) noexcept override;
  TICKWHEEL_DECL void post_tick(const tick_times& times) noexcept override;
  TICKWHEEL_DECL void send_marker() noexcept override;
  TICKWHEEL_DECL void send_ring(const held_lock& held) override;
  bool post_aborted(wait_op& op) noexcept override { return carriers_.post(queue_, op); }
  void post_batch() noexcept override { queue_.post_batch(); }
  [[nodiscard]] bool running_here() const noexcept override { return queue_.running_here(); }
  [[nodiscard]] bool stopped() const noexcept override { return queue_.stopped(); }

  void hold_work(bool hold) noexcept override {
    queue_.count_work(hold);
    holds_work_ = hold;
    if (hold) in_use_ = true;
  }

  context_memory<> memory_;
  engine::reference engine_;
  driver_cache& cache_;
  run_queue queue_;
  arena arena_;
  asio::strand<marker::executor_type> strand_;
  marker marker_;
  tick_op tick_{*this};
  binding_cache bindings_;
  abort_carriers carriers_;
  bool holds_work_ = false;
  bool in_use_ = false;  // It has been used, and Asio has not shut it down.
};

}  // namespace tickwheel::detail

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#include <tickwheel/detail/asio/driver_impl.hpp>
#endif
