#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/bare_context.hpp>
#include <tickwheel/detail/asio/binding.hpp>
#include <tickwheel/detail/asio/real_wait_traits.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/support/fingerprint.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>  // Programs may count on getting it from here.
#include <boost/asio/strand.hpp>

#include <chrono>
#include <new>

namespace tickwheel::detail {

/// Runs an engine on an Asio context: one system timer, and the tick on a strand.
///
/// The timer and the strand are made in the constructor. Their services are thus registered
/// before ours, and outlive it.
class driver final : event_loop {
 public:
  driver(asio::execution_context& context, const wheel_options& options)
      : engine_(engine::create(options, *this)), context_(context) {
    library_built_from_these_headers<fingerprint, sizeof(engine)>();
  }

  [[nodiscard]] engine& core() const noexcept { return *engine_; }
  [[nodiscard]] bare_context& context() noexcept { return context_; }

  [[nodiscard]] const binding& plain_binding() const noexcept {
    BOOST_ASSERT(context_.known());
    return plain_;
  }

  /// Returns a new reference.
  [[nodiscard]] counted_binding* bind(const asio::any_io_executor& ex) {
    const io_strand* const strand = context_.as_strand(ex);
    if (strand == nullptr) return new counted_binding(plain_, ex);
    if (counted_binding* const shared = strands_.find(*strand)) return shared;
    auto* const made = new counted_binding(plain_, ex);
    strands_.remember(made);
    return made;
  }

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

  template <std::invocable Function>
  void post_in(reserved_memory& memory, Function function) noexcept {
    context_.post(function, fixed_allocator<void, reserved_memory>(memory));
  }

  void post_tick() noexcept override {
    post_in(tick_memory_, [this] { woken(false); });
  }

  void post_drain() noexcept override {
    post_in(drain_memory_, [this] { drain(); });
  }

  void post_extra_drain() override {
    const slab_store::cell room = extra_drains_.take();
    auto* const extra = new (room.memory) extra_drain;
    extra->slab = room.slab;
    post_in(extra->memory, [this, extra] {
      held_lock held = engine_->lock();
      extra_drains_.give_back({extra, extra->slab});
      run_batch([&] { engine_->deliveries().drain(std::move(held)); });
    });
  }

  void post_probe() noexcept override {
    post_in(probe_memory_, [this] { engine_->deliveries().probe(); });
  }

  void post_abort_drain() noexcept override {
    post_in(abort_memory_, [this] { run_batch([this] { engine_->drain_aborted(); }); });
  }

  void sleep_until(time_point when) override {
    timer_.expires_at(when);
    timer_.async_wait(
        asio::bind_allocator(context_.allocator(), [this](error_code ec) { woken(!ec); }));
  }

  void woken(bool time_came) {
    const bool drain_follows = engine_->deliveries().wake(time_came);
    scope_exit if_tick_throws([&] {
      if (drain_follows) post_drain();
    });
    strand_.execute([this] { engine_->deliveries().tick(); });
    if_tick_throws.dismiss();
    if (drain_follows) drain();
  }

  void drain() {
    run_batch([this] { engine_->deliveries().drain(engine_->lock()); });
  }

  template <std::invocable Batch>
  void run_batch(Batch batch) {
    try {
      batch();
    } catch (...) {
      // Asio may be holding an exception from an earlier handler of the batch, and would drop it
      // if this one left `run()` by itself. From a nested dispatch, it keeps both in mind.
      asio::io_context* const io = context_.io();
      if (io == nullptr || !io->get_executor().running_in_this_thread()) throw;
      io->get_executor().execute([] { throw; });
    }
  }

  void interrupt() noexcept override { timer_.cancel(); }

  void hold_work(bool hold) noexcept override {
    work_ = hold ? context_.work() : asio::any_io_executor();
  }

  // A thread_pool cannot be asked.
  [[nodiscard]] bool can_batch() const noexcept override {
    const asio::io_context* const io = context_.io();
    return io != nullptr && !io->stopped();
  }

  engine::reference engine_;
  bare_context context_;
  binding plain_{engine_.get(), this, &context_.plain()};
  asio::strand<executor_type> strand_{executor_type(context_)};
  asio::basic_waitable_timer<clock, real_wait_traits, executor_type> timer_{
      executor_type(context_)};
  asio::any_io_executor work_;
  binding_cache strands_;
  reserved_memory tick_memory_{};
  reserved_memory drain_memory_{};
  reserved_memory probe_memory_{};
  reserved_memory abort_memory_{};
  slab_store extra_drains_{sizeof(extra_drain), alignof(extra_drain)};  // Under the engine's lock.
};

}  // namespace tickwheel::detail
