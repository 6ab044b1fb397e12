#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/detail/support/time.hpp>

namespace tickwheel::detail {

class wait_op;

/// Why a tick was queued.
struct tick_times {
  time_point set_for;  ///< The time of the wake-up that has come.
  time_point horizon;  ///< I/O that was ready by this time is ahead of whatever the tick sends.
  bool left_unset = false;  ///< No next wake-up is set, and `engine::note_poll` was not called.
};

/// What the engine needs from Asio. Nothing here calls back into the engine before it returns, and
/// all of it is called with the engine's lock held.
class event_loop : pinned {
 public:
  /// Has `engine::tick` called after the first poll from `when` on. That does not keep `run()`
  /// alive, and the context must have other work during this call.
  virtual void wake_at(time_point when) noexcept = 0;

  /// Queues `engine::tick`, unless it is queued already. For virtual time.
  virtual void post_tick(const tick_times& times) noexcept = 0;

  /// Has `engine::marker_arrived` called behind all I/O that is ready now. One at a time.
  virtual void send_marker() noexcept = 0;

  /// Adds a call of `engine::ring` to the batch. Throws `std::bad_alloc`.
  virtual void send_ring(const held_lock& held) = 0;

  /// Queues the waits and alarms that have been sent, back to back.
  virtual void post_batch() noexcept = 0;

  /// Queues the completion of a cancelled `route::context` wait without touching it, if it can.
  [[nodiscard]] virtual bool post_aborted(wait_op& op) noexcept = 0;

  /// Keeps `run()` from returning, or ceases to.
  virtual void hold_work(bool hold) noexcept = 0;

  /// Whether this thread is in a handler of the context.
  [[nodiscard]] virtual bool running_here() const noexcept = 0;
  [[nodiscard]] virtual bool stopped() const noexcept = 0;

 protected:
  event_loop() = default;
  ~event_loop() = default;
};

}  // namespace tickwheel::detail
