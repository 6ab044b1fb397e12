#pragma once

#include <tickwheel/detail/core/engine.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {

/// The time in which one operation works off a tool's backlog. The tool delivers in a row what was
/// due when the slice `began`, while it `goes_on`, and queues the operation again if more is left.
///
/// A slice lasts as long as its operation waited in line, not counting the time of other slices.
class slice : pinned {
 public:
  /// The tool keeps `queued_at`, which starts as `never`, from one slice to the next.
  slice(engine& core, const held_lock& held, time_point& queued_at) noexcept
      : core_(core),
        queued_at_(queued_at),
        began_(core.now(held)),
        ends_(later_by(began_, core.pace_.slice_length(std::exchange(queued_at, never), began_))) {}

  ~slice() {
    const duration took = between(began_, core_.clock().now());
    if (!may_suspend_ || took / 2 <= between(began_, ends_)) core_.pace_.note_slice(took);
  }

  /// For a coroutine. One that overruns by far has been suspended, and that time was other work.
  void note_may_suspend() noexcept { may_suspend_ = true; }

  [[nodiscard]] time_point began() const noexcept { return began_; }

  /// Whether to deliver one more. Virtual time may stand still, so a delivery counts as at least
  /// 100 ns.
  [[nodiscard]] bool goes_on(const held_lock& held) noexcept {
    at_least_ = later_by(at_least_, duration(100));
    return std::max(core_.now(held), at_least_) < ends_ && !core_.stopped(held);
  }

  /// Begins its time afresh, after preparations that must not use it up.
  void restart(const held_lock& held) noexcept {
    ends_ = later_by(core_.now(held), between(began_, ends_));
  }

  /// The tool is queueing its operation again, which will wait in line from now.
  void note_queued(const held_lock& /*held*/) const noexcept {
    queued_at_ = core_.pace_.without_slices(began_);
  }

  /// Has an enrolled alarm ring again, in this pass or the next.
  void queue_again(const held_lock& held, alarm& entry) const noexcept {
    note_queued(held);
    core_.ring_again(held, entry);
  }

 private:
  engine& core_;
  time_point& queued_at_;
  time_point began_;
  time_point ends_;
  time_point at_least_ = began_;
  bool may_suspend_ = false;
};

}  // namespace tickwheel::detail
