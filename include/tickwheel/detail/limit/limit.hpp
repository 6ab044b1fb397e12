#pragma once

// A deadline that acts on something which lives on an executor: an operation, a stream, a
// connection or a task. Every such tool takes the same three steps.
//
// 1. `should_visit`, on a thread of the wheel: is there anything to do?
// 2. `visit`: reach the executor, with `dispatch_visit`.
// 3. `act`, on the executor: check again, since anything may have happened on the way, and act.
//
// Until a limit passes it is only an alarm, so that the common case costs nothing more. Its alarm
// stays enrolled during a visit, which keeps the wheel's context running.

#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/core/engine.hpp>

#include <cstdint>

namespace tickwheel::detail {

class limit : public alarm {
 public:
  /// What a visit knows when it arrives.
  struct errand {
    /// Deadlines up to this have passed. A later one must go through the wheel, which alone can
    /// tell whether a stall is to blame.
    time_point rang_at;

    /// For a limit that visits several executors.
    std::uint8_t part = 0;
  };

  void arrive(const errand& what) {
    held_lock held = core().lock();
    core().now(held);
    act(held, what);
  }

 protected:
  /// One that never visits may be `batched`.
  explicit limit(bool batched = false) noexcept {
    if (!batched) set_unbatched();
  }
  ~limit() = default;

  [[nodiscard]] virtual engine& core() const noexcept = 0;

  /// If it returns false, it has set the alarm again or means to leave it unset. May release the
  /// lock.
  virtual bool should_visit(held_lock& held, time_point now) = 0;

  /// Called without the lock. If it throws, the alarm rings again.
  virtual void visit(time_point now) = 0;

  /// May release the lock.
  virtual void act(held_lock& held, const errand& what) = 0;

  /// For a `should_visit` that is about to blame a peer for its silence. Returns true if a stall
  /// may be hiding I/O that was ready by `deadline`; the alarm then rings again once the loop has
  /// seen it.
  [[nodiscard]] bool awaits_io(const held_lock& held, time_point deadline) noexcept {
    delivery& loop = core().deliveries();
    if (loop.io_seen(held, deadline)) return false;
    loop.await_io(held, *this);
    return true;
  }

 private:
  void ring(held_lock& held) final {
    const time_point now = core().deliveries().now(held);
    if (!should_visit(held, now)) return;
    if (held) held.unlock();
    visit(now);
  }
};

}  // namespace tickwheel::detail
