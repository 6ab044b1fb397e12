#pragma once

// A timer as the engine sees it: a deadline, and the waits on it.
//
// States
//   idle    Nothing is pending. The engine holds no pointer to the entry.
//   filed   In a wheel, in its deadline's slot or an earlier one.
//   staged  Was filed when its wait was cancelled, or its deadline moved earlier. It keeps that
//           slot until `schedule::flush` looks at a batch of them together, and may have another
//           wait by then. An alarm in this state has been withdrawn.
//   parked  Out of its slot, and waiting for the tick or the marker.
//   sent    The tick has nothing to send for it: its waits, or the alarm, are on their way.
//
// Ownership
//   The user's timer owns the entry. While it is idle its owner may use it freely, and otherwise
//   the engine's lock guards every field. Storing `idle` is the last thing that the engine does to
//   an entry, so an owner that sees it may destroy the entry without the lock.

#include <tickwheel/detail/core/wait_op.hpp>
#include <tickwheel/detail/core/wall_clock.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel::detail {

enum class entry_state : std::uint8_t { idle, filed, staged, parked, sent };

/// Which class an entry is: `timer_entry` itself, `dynamic_entry`, `item_entry` or `alarm`.
enum class entry_kind : std::uint8_t { fixed, dynamic, items, alarm };

class timer_entry : public wheel_node {
 public:
  [[nodiscard]] entry_state state() const noexcept {
    return state_.load(std::memory_order_acquire);
  }
  void set_state(entry_state to) noexcept { state_.store(to, std::memory_order_release); }

  [[nodiscard]] bool in_wheel() const noexcept {
    const entry_state now = state();
    return now == entry_state::filed || now == entry_state::staged;
  }

  void add_wait(wait_op& op) noexcept {
    op.owner = this;
    has_several_waits = waits != nullptr;
    has_plain_wait = op.way == route::context && !op.in_slot;
    if (waits == nullptr) {
      waits = op.next = op.prev = &op;
    } else {
      op.next = waits;
      op.prev = waits->prev;
      op.prev->next = waits->prev = &op;
    }
  }

  void remove_wait(const wait_op& op) noexcept {
    BOOST_ASSERT(op.owner == this && op.next != nullptr);
    op.prev->next = op.next;
    op.next->prev = op.prev;
    if (waits == &op) waits = op.next == &op ? nullptr : op.next;
  }

  void prefetch_wait() const noexcept {
    if (waits == nullptr) return;
    has_plain_wait ? platform::prefetch_all(waits, 128) : platform::prefetch_all(waits, 256);
  }

  /// The wait that began after `op`, or null.
  [[nodiscard]] wait_op* after(const wait_op& op) const noexcept {
    return op.next == waits ? nullptr : op.next;
  }

  /// Whether an older wait than `op` has arrived at its executor, and has to wait on.
  [[nodiscard]] bool would_overtake(const wait_op& op) const noexcept {
    return &op != waits && !(waits->sent && op.prev->sent);
  }

  time_point expiry;
  wait_op* waits = nullptr;  ///< A ring, oldest first.
  entry_kind kind = entry_kind::fixed;
  std::uint8_t slack = 0;  ///< See `wheel_clock::slack_for`.

  /// The deadline had passed when it was set, so its delivery does not count as late.
  bool overdue = false;

  // These two spare a cancellation the cache miss on its wait.
  bool has_several_waits : 1 = false;  ///< May be true for one wait, never false for more.
  bool has_plain_wait : 1 = false;  ///< The youngest is on the context, with no cancellation slot.

  bool in_fine_wheel = false;
  bool periodic = false;       ///< It is a `dynamic_entry` that has a `period`.
  bool on_wall_clock = false;  ///< It is a `dynamic_entry` that goes by its `wall_part`.

 private:
  std::atomic<entry_state> state_{entry_state::idle};
};

/// An entry that the engine asks about its deadline. Each call is made with the lock held.
class dynamic_entry : public timer_entry {
 public:
  /// Asked whenever the engine is about to act on `expiry`. So the deadline can move later without
  /// the engine being told.
  [[nodiscard]] virtual time_point deadline() const noexcept { return expiry; }

  /// Whether it would blame a peer for its silence. Replies may be waiting unread, so such an entry
  /// is delivered only after the marker.
  [[nodiscard]] virtual bool blames_peer(time_point /*horizon*/) const noexcept { return false; }

  /// Its slack goes by this, if that is shorter than its delay, so that rounding misses no period.
  [[nodiscard]] virtual duration period() const noexcept { return duration::max(); }

  [[nodiscard]] virtual wall_deadline* wall_part() noexcept { return nullptr; }

 protected:
  explicit dynamic_entry(entry_kind which = entry_kind::dynamic) noexcept { kind = which; }
  ~dynamic_entry() = default;
};

/// The entry of a `wall_timer`.
struct wall_entry final : dynamic_entry {
  wall_entry() noexcept { on_wall_clock = true; }
  [[nodiscard]] wall_deadline* wall_part() noexcept override { return &wall; }

  wall_deadline wall;
};

inline wall_deadline& wall_part_of(timer_entry& entry) noexcept {
  BOOST_ASSERT(entry.on_wall_clock);
  return *static_cast<dynamic_entry&>(entry).wall_part();
}

/// For an entry that is not `fixed`, and not idle.
inline time_point current_deadline(timer_entry& entry) noexcept {
  if (!entry.on_wall_clock) return static_cast<dynamic_entry&>(entry).deadline();
  wall_deadline& wall = wall_part_of(entry);
  return wall.clock->follow(wall, entry);
}

/// Brings the `expiry` of a dynamic entry up to date.
inline void refresh(timer_entry& entry) noexcept {
  if (entry.kind == entry_kind::fixed) return;
  const time_point deadline = current_deadline(entry);
  if (deadline > entry.expiry) entry.overdue = false;
  entry.expiry = deadline;
}

}  // namespace tickwheel::detail
