#pragma once

#include <tickwheel/detail/asio/driver.hpp>
#include <tickwheel/detail/support/build_settings.hpp>
#include <tickwheel/detail/support/fingerprint.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include <memory>
#include <new>
#include <tuple>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

class driver::turn final : public operation {
 public:
  turn(driver& owner, std::uint32_t slab) noexcept : operation(this), slab_(slab), owner_(owner) {}

  void run(bool called) {
    if (!called) return;
    driver& owner = owner_;
#if defined(TICKWHEEL_HAS_IOCP)
    // Here `stop()` only queues a notice, so Asio goes on with the handlers that are ahead of it.
    if (owner.queue_.stopped()) return owner.queue_.post(*this);
#endif
    held_lock held = owner.engine_->lock();
    owner.turns_.give_back({this, slab_});
    owner.engine_->take_turn(held);
  }

 private:
  std::uint32_t slab_;
  driver& owner_;
};

template <class Function>
struct driver::timer_handler {
  using allocator_type = arena::allocator<void>;

  [[nodiscard]] allocator_type get_allocator() const noexcept {
    return allocator_type(owner->arena_);
  }

  void operator()(error_code ec) const {
    // Asio takes this handler off its count when it returns. A shutdown on another thread may have
    // put it back there already.
    if (owner->queue_.counts_timers() && owner->uncounted_waits_-- > 0) {
      owner->queue_.count_work(true);
    }
    function(ec);
  }

  driver* owner;
  Function function;
};

driver::driver(asio::execution_context& context, const wheel_options& options)
    : memory_(context),
      engine_(engine::create(options, *this, memory_)),
      cache_(driver_cache::of(context)),
      queue_(context),
      strand_(executor_type(queue_, arena::allocator<void>(arena_))),
      timer_(strand_.get_inner_executor()),
      spare_timer_(strand_.get_inner_executor()),
      bindings_(*engine_, context),
      turns_(sizeof(turn), alignof(turn), memory_) {
  library_built_from_these_headers<fingerprint, sizeof(engine)>();
  require_same_build_settings();
}

driver::~driver() {
  cache_.forget(*this);
  // Only a service that was made while its context shut down still has a wait, which is in the
  // arena.
  if (timer_.cancel() + spare_timer_.cancel() != 0) queue_.discard_queued();
  engine_->free_memory();
}

void driver::shut_down() noexcept {
  engine_->shut_down();
  // On Windows, a context that shuts down goes by its count to find the handlers that are left.
  for (int left = uncounted_waits_.exchange(0); left > 0; --left) queue_.count_work(true);
}

template <std::invocable Function>
void driver::post(Function function) noexcept {
  using allocator = arena::allocator<void>;
  queued_call<Function, allocator>::post(queue_, std::move(function), allocator(arena_));
}

// Pending waits keep `run()` alive, and the timer does not. So it need not be cancelled when the
// last of them goes, nor set again when the next one comes.
template <std::invocable<error_code> Function>
void driver::wait_uncounted(timer_type& timer, time_point when, Function function) {
  timer.expires_at(when);
  ++uncounted_waits_;  // First, since another thread may run the handler at once.
  scope_exit undo([this] { --uncounted_waits_; });
  timer.async_wait(timer_handler<Function>{this, function});
  if (!queue_.counts_timers()) return;
  undo.dismiss();
  queue_.count_work(false);
}

void driver::set_timer(time_point when) {
  // On Windows, Asio's timers come from another thread, which `poll()` does not wait for. But the
  // port keeps its order, so whatever is posted now comes behind all I/O that is ready.
  if (!has_reactor() && queue_.counts_timers() && when <= std::chrono::steady_clock::now()) {
    return post_tick();
  }
  wait_uncounted(timer_, when, [this](error_code ec) { ec ? engine_->timer_cancelled() : tick(); });
}

// The previous tick's wait is still pending, as no poll has come since it expired, and this cancels
// it. Allowing no more than those two bounds what they take from the arena.
void driver::set_spare_timer(time_point when) {
  if (spare_waits_ >= 2) return;
  wait_uncounted(spare_timer_, when, [this](error_code /*ec*/) { --spare_waits_; });
  ++spare_waits_;
}

bool driver::cancel_timer() noexcept { return timer_.cancel() != 0; }

void driver::post_tick() noexcept {
  post([this] { tick(); });
}

void driver::tick() {
  strand_.execute([this] { engine_->tick(); });
}

void driver::add_turn() {
  const slab_store::cell room = turns_.take();
  queue_.add_to_batch(*new (room.memory) turn(*this, room.slab));
}

void driver::post_tidy_up() noexcept {
  post([this] { engine_->tidy_up(); });
}

void driver::hold_work(bool hold) noexcept {
  queue_.count_work(hold);
#if defined(TICKWHEEL_HAS_IOCP)
  // A service that is made while its context shuts down is never told to, and on Windows that
  // shutdown waits until all work is gone. The sign of it is a handler that is destroyed uncalled.
  if (!hold || std::exchange(watched_, true)) return;
  const auto shut_down_driver = [](driver* self) { self->shut_down(); };
  std::unique_ptr<driver, decltype(shut_down_driver)> unless_called(this);
  post([guard = std::move(unless_called)]() mutable { std::ignore = guard.release(); });
#endif
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
