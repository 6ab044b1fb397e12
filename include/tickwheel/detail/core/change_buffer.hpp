#pragma once

#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// Alarms that a tool has set or withdrawn without the engine's lock, and has yet to tell it of.
///
/// That can wait for the next tick. None that was set is due before it; the tool checks for a
/// withdrawal when an alarm rings; and it has other alarms that keep `run()` alive.
class change_buffer : public list_node, pinned {
 public:
  /// As in `wheel_stats`.
  struct counts {
    std::size_t pending = 0;
    std::size_t peak = 0;
    std::uint64_t cancelled = 0;
  };

  /// Makes the changes. No more are buffered until the tool has had the lock again.
  virtual void flush(const held_lock& held) noexcept = 0;

  /// Adds what they will do to the counts.
  virtual void count(const held_lock& held, counts& totals) noexcept = 0;

 protected:
  change_buffer() = default;
  ~change_buffer() = default;
};

}  // namespace tickwheel::detail
