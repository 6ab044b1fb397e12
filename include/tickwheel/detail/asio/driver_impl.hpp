#pragma once

#include <tickwheel/detail/asio/driver.hpp>
#include <tickwheel/detail/support/fingerprint.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include TICKWHEEL_ASIO_HEADER(bind_allocator.hpp)

#include <memory>
#include <new>
#include <tuple>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

driver::driver(asio::execution_context& context, const wheel_options& options)
    : engine_(engine::create(options, *this)),
      cache_(driver_cache::of(context)),
      context_(context),
      strand_(executor_type(context_)),
      timer_(executor_type(context_)) {
  library_built_from_these_headers<fingerprint, sizeof(engine)>();
}

driver::~driver() { cache_.forget(*this); }

counted_binding* driver::bind(const asio::any_io_executor& ex) {
  const io_strand* const strand = context_.as_strand(ex);
  return strand == nullptr ? new counted_binding(plain_, ex) : strands_.bind(plain_, ex, *strand);
}

template <std::invocable Function>
void driver::post_in(reserved_memory& memory, Function function) noexcept {
  context_.post(std::move(function), fixed_allocator<void, reserved_memory>(memory));
}

void driver::post_tick() noexcept {
  post_in(tick_memory_, [this] { woken(false); });
}

void driver::post_drain() noexcept {
  post_in(drain_memory_, [this] { drain(); });
}

void driver::post_extra_drain() {
  const slab_store::cell room = extra_drains_.take();
  auto* const extra = new (room.memory) extra_drain;
  extra->slab = room.slab;
  post_in(extra->memory, [this, extra] {
    held_lock held = engine_->lock();
    extra_drains_.give_back({extra, extra->slab});
    run_batch([&] { engine_->deliveries().drain(std::move(held)); });
  });
}

void driver::post_probe() noexcept {
  post_in(probe_memory_, [this] { engine_->deliveries().probe(); });
}

void driver::post_abort_drain() noexcept {
  post_in(abort_memory_, [this] { run_batch([this] { engine_->drain_aborted(); }); });
}

void driver::sleep_until(time_point when) {
  timer_.expires_at(when);
  timer_.async_wait(
      asio::bind_allocator(context_.allocator(), [this](error_code ec) { woken(!ec); }));
}

void driver::woken(bool time_came) {
  const bool drain_follows = engine_->deliveries().wake(time_came);
  scope_exit if_tick_throws([&] {
    if (drain_follows) post_drain();
  });
  strand_.execute([this] { engine_->deliveries().tick(); });
  if_tick_throws.dismiss();
  if (drain_follows) drain();
}

void driver::drain() {
  run_batch([this] { engine_->deliveries().drain(engine_->lock()); });
}

template <std::invocable Batch>
void driver::run_batch(Batch batch) {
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

void driver::interrupt() noexcept { timer_.cancel(); }

void driver::hold_work(bool hold) noexcept {
  context_.hold_work(hold);
  if (hold) watch_for_shutdown();
}

// A service that is made while its context shuts down is never told to, and on Windows that
// shutdown waits until all work is gone. The sign of it is a handler that is destroyed uncalled.
void driver::watch_for_shutdown() noexcept {
#if defined(BOOST_ASIO_HAS_IOCP)
  if (context_.io() == nullptr || std::exchange(watched_, true)) return;
  const auto shut_down_driver = [](driver* self) { self->shut_down(); };
  std::unique_ptr<driver, decltype(shut_down_driver)> unless_called(this);
  post_in(watch_memory_,
          [guard = std::move(unless_called)]() mutable { std::ignore = guard.release(); });
#endif
}

// A thread_pool cannot be asked.
bool driver::can_batch() const noexcept {
  const asio::io_context* const io = context_.io();
  return io != nullptr && !io->stopped();
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
