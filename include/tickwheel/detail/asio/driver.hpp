#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/bare_context.hpp>
#include <tickwheel/detail/asio/binding.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_executor.hpp>  // Programs may count on getting it from here.
#include <boost/asio/strand.hpp>

#include <array>
#include <chrono>
#include <new>
#include <optional>

namespace tickwheel::detail {

/// Runs an engine on an Asio context: one system timer, and the tick on a strand.
///
/// The timer and the strand are made in the constructor. Their services are thus registered
/// before ours, and outlive it.
class driver final : event_loop {
 public:
  driver(asio::execution_context& context, const wheel_options& options)
      : engine_(engine::create(options, *this)), context_(context) {}

  [[nodiscard]] engine& core() const noexcept { return *engine_; }
  [[nodiscard]] bare_context& context() noexcept { return context_; }

  /// Precondition: `context().known()`.
  [[nodiscard]] const binding& plain_binding() const noexcept { return plain_; }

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

  void post_drain(std::size_t ticket) noexcept override {
    context_.post([this, ticket] { drain(ticket); }, fixed_allocator<void>(drains_[ticket]));
  }

  void post_extra_drains(std::size_t count) noexcept override {
    try {
      for (; count != 0; --count) {
        context_.post([core = engine_.get()] { core->extra_drain(); }, std::allocator<void>());
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): ordinary drains carry on.
    }
  }

  void post_tick() noexcept override {
    asio::require(strand_, asio::execution::blocking.never).execute([core = engine_.get()] {
      core->tick(false);
    });
  }

  void sleep_until(time_point when) override {
    timer_.expires_at(when);
    timer_.async_wait(
        asio::bind_allocator(context_.allocator(), [this](error_code ec) { woken(!ec); }));
  }

  // Ticks, and then drains in the same handler: each one more would cost a poll of the reactor.
  void woken(bool time_came) {
    const std::optional<std::size_t> ticket = engine_->promise_drain();
    scope_exit if_tick_throws([&] {
      if (ticket) post_drain(*ticket);
    });
    strand_.execute([core = engine_.get(), time_came] { core->tick(time_came); });
    if_tick_throws.dismiss();
    if (ticket) drain(*ticket);
  }

  void drain(std::size_t ticket) {
    try {
      engine_->drain(ticket);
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
  asio::basic_waitable_timer<clock, asio::wait_traits<clock>, executor_type> timer_{
      executor_type(context_)};
  asio::any_io_executor work_;
  binding_cache strands_;
  std::array<handler_block, most_drains> drains_{};
};

}  // namespace tickwheel::detail
