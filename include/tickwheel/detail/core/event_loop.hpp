#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <cstddef>

namespace tickwheel::detail {

/// What the engine needs from Asio. Nothing here calls back into the engine before it returns,
/// and all of it is called with the engine's lock held, unless it says otherwise.
class event_loop : pinned {
 public:
  /// The engine never has more drains than this queued.
  static constexpr std::size_t most_drains = 128;

  /// Queues `engine::drain(ticket)`. No other queued drain has that ticket, which is below
  /// `most_drains`.
  virtual void post_drain(std::size_t ticket) noexcept = 0;

  /// Queues that many calls of `engine::extra_drain`, or as many as the heap has room for. Called
  /// without the lock.
  virtual void post_extra_drains(std::size_t count) noexcept = 0;

  /// Queues a call of `engine::tick`.
  virtual void post_tick() noexcept = 0;

  /// Calls `engine::tick` at `when`, or after `interrupt`.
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
