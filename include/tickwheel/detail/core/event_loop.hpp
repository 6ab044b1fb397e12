#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/time.hpp>

namespace tickwheel::detail {

/// What the engine needs from Asio. Nothing here calls back into the engine before it returns, and
/// all of it is called with the engine's lock held.
class event_loop : pinned {
 public:
  /// Has `engine::tick` called at `when`. The timer does not keep `run()` alive.
  /// Throws `std::bad_alloc`.
  virtual void set_timer(time_point when) = 0;

  /// Has `engine::timer_cancelled` called instead. Returns false if the tick is queued already.
  [[nodiscard]] virtual bool cancel_timer() noexcept = 0;

  /// Whether the timer expires in a poll that waits in the queue, as everywhere but on Windows.
  [[nodiscard]] virtual bool has_reactor() const noexcept = 0;

  /// Has the reactor look at its timers in the first poll after `when`, and calls nothing. May do
  /// nothing if earlier calls have not completed. Throws `std::bad_alloc`.
  virtual void set_spare_timer(time_point when) = 0;

  /// Queues `engine::tick`, in place of the system timer, on virtual time.
  virtual void post_tick() noexcept = 0;

  /// Makes one more call of `engine::take_turn` ready. Throws `std::bad_alloc`.
  virtual void add_turn() = 0;

  /// Queues those, back to back.
  virtual void post_turns() noexcept = 0;

  /// Queues `engine::tidy_up`, which is not queued already.
  virtual void post_tidy_up() noexcept = 0;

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
