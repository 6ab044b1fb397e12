#pragma once

#include <tickwheel/detail/asio/driver.hpp>
#include <tickwheel/detail/support/build_settings.hpp>
#include <tickwheel/detail/support/fingerprint.hpp>

#include <chrono>
#include <new>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

/// Few alarms ever ring, so they do not carry an operation about as waits do.
class driver::ring_op final : public operation {
 public:
  ring_op(driver& owner, std::uint32_t slab) noexcept
      : operation(this), slab_(slab), owner_(owner) {}

  void run(bool called) {
    // On Windows `stop()` only queues a notice, so Asio goes on with the handlers ahead of it.
    if (!run_queue::has_reactor && called && owner_.stopped()) return owner_.queue_.post(*this);
    engine& core = owner_.core();
    held_lock held = core.lock();
    core.pool(held).give_back({this, slab_}, block_pool::units_for<ring_op>);
    if (called) core.ring(held);
  }

 private:
  std::uint32_t slab_;
  driver& owner_;
};

driver::driver(asio::execution_context& context, const wheel_options& options)
    : timer_queue(context),
      memory_(context),
      engine_(engine::create(options, *this, memory_)),
      cache_(driver_cache::of(context)),
      queue_(context),
      strand_(marker::executor_type(queue_, arena::allocator<void>(arena_))),
      marker_(strand_.get_inner_executor(), engine_->clock().is_virtual()),
      bindings_(*engine_, context) {
  library_built_from_these_headers<fingerprint, sizeof(engine)>();
  require_same_build_settings();
  enter_reactor();
}

driver::~driver() {
  leave_reactor();
  // A service that is made while its context shuts down is never told to.
  engine_->shut_down();
  if (in_use_) queue_.discard_queued();
  engine_->free_memory();
  cache_.forget(*this);  // Last, since a dying handler may have looked the service up.
}

time_point driver::expired(time_point set_for, time_point now, operations& ready) noexcept {
  const bool queues_tick = !tick_.queued.exchange(true);
  if (queues_tick) {
    tick_.times = {set_for, now, !run_queue::has_reactor};
    push(tick_, ready);
  }
  // On Windows a time in the past would keep a thread spinning, so the tick sets the next.
  if (!run_queue::has_reactor) return never;
  // If the tick or the lock is busy, the time stays in the past, so that the next poll asks again.
  return queues_tick ? engine_->note_poll(now).value_or(set_for) : set_for;
}

void driver::wake_at(time_point when) noexcept {
  // On Windows, Asio's timers come from another thread, which `poll()` does not wait for. But the
  // port keeps its order, so whatever is posted now comes behind all I/O that is ready.
  // A post is work, though, and a background alarm must be none.
  if (!run_queue::has_reactor && holds_work_) {
    const time_point now = std::chrono::steady_clock::now();
    if (when <= now) return post_tick({when, now, true});
  }
  set(when);
}

void driver::post_tick(const tick_times& times) noexcept {
  if (tick_.queued.exchange(true)) return;
  tick_.times = times;
  queue_.post(tick_);
}

void driver::tick_op::run(bool called) {
  if (!called) return;
  owner.strand_.execute([this] {
    const tick_times current = times;
    queued = false;
    owner.engine_->tick(current);
  });
}

void driver::send_marker() noexcept {
  marker_.send([this] { strand_.execute([this] { engine_->marker_arrived(); }); });
}

void driver::send_ring(const held_lock& held) {
  const block_pool::block room = engine_->pool(held).take(block_pool::units_for<ring_op>);
  queue_.add_to_batch(*new (room.memory) ring_op(*this, room.slab));
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
