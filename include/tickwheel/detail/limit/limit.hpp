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
  struct visit_info {
    /// Deadlines up to this have passed. A later one must go through the wheel, which alone
    /// knows whether the I/O before it has been seen.
    time_point rang_at;

    /// For a limit that visits several executors.
    std::uint8_t part = 0;
  };

  void arrive(const visit_info& what) {
    held_lock held = core().lock();
    core().now(held);
    act(held, what);
  }

 protected:
  limit() = default;
  ~limit() = default;

  [[nodiscard]] virtual engine& core() const noexcept = 0;

  /// If it returns false, it has set the alarm again or means to leave it unset. May release the
  /// lock.
  virtual bool should_visit(held_lock& held, time_point rang_at) = 0;

  /// Called without the lock. If it throws, the alarm rings again.
  virtual void visit(time_point rang_at) = 0;

  /// May release the lock.
  virtual void act(held_lock& held, const visit_info& what) = 0;

 private:
  void ring(held_lock& held, time_point passed) final {
    if (!should_visit(held, passed)) return;
    if (held) held.unlock();
    visit(passed);
  }
};

}  // namespace tickwheel::detail
