#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/time.hpp>

namespace tickwheel::detail {

/// What the engine needs from Asio. Nothing here calls back into the engine before it returns,
/// and all of it is called with the engine's lock held, unless it says otherwise.
///
/// Of each kind of handler but the extra drains, at most one is queued at a time.
class event_loop : pinned {
 public:
  /// Queues `delivery::wake`, and with it the tick.
  virtual void post_tick() noexcept = 0;

  /// Queues `delivery::drain`.
  virtual void post_drain() noexcept = 0;

  /// Queues it once more. Throws `std::bad_alloc`.
  virtual void post_extra_drain() = 0;

  /// Queues `delivery::probe`.
  virtual void post_probe() noexcept = 0;

  /// Queues `engine::drain_aborted`.
  virtual void post_abort_drain() noexcept = 0;

  /// Calls `delivery::wake` at `when`, or after `interrupt`.
  virtual void sleep_until(time_point when) = 0;
  virtual void interrupt() noexcept = 0;

  /// Keeps `run()` from returning, or ceases to.
  virtual void hold_work(bool hold) noexcept = 0;

  /// Whether the context is known not to have been stopped. Needs no lock.
  [[nodiscard]] virtual bool can_batch() const noexcept = 0;

 protected:
  event_loop() = default;
  ~event_loop() = default;
};

}  // namespace tickwheel::detail
