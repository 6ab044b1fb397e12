#pragma once

// A timer as the engine sees it: a deadline, and the waits on it.
//
// States
//   idle      Nothing is pending. The engine holds no pointer to the entry.
//   filed     In a wheel, in its deadline's slot or an earlier one.
//   staged    Was filed when its wait was cancelled. It keeps that slot, in the hope of another
//             wait, until `schedule::flush` looks at a batch of them together. An alarm
//             in this state has been withdrawn.
//   parked    Out of its slot, and waiting for a later tick: an alarm until the loop has caught up
//             with I/O, or any entry whose deadline was just after the tick's horizon.
//   due       In the due list. It stays there, whatever becomes of its deadline, until its turn.
//   unlisted  In no list: its waits are on the way to their executors.
//
// Ownership
//   The user's timer owns the entry. While it is idle its owner may use it freely, and otherwise
//   the engine's lock guards every field. Storing `idle` is the last thing that the engine does to
//   an entry, so an owner that sees it may destroy the entry without the lock.

#include <tickwheel/detail/core/wait_op.hpp>
#include <tickwheel/detail/core/wall_clock.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace tickwheel::detail {

enum class entry_state : std::uint8_t { idle, filed, staged, parked, due, unlisted };

/// Which class an entry is: `timer_entry` itself, or one of the three that derive from it.
enum class entry_kind : std::uint8_t { fixed, elastic, gate, alarm };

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
    op.links.owner = this;
    has_several_waits = waits != nullptr;
    if (waits == nullptr) {
      waits = op.links.next = op.links.prev = &op;
    } else {
      op.links.next = waits;
      op.links.prev = waits->links.prev;
      op.links.prev->links.next = waits->links.prev = &op;
    }
  }

  void remove_wait(const wait_op& op) noexcept {
    BOOST_ASSERT(op.links.owner == this && op.links.next != nullptr);
    op.links.prev->links.next = op.links.next;
    op.links.next->links.prev = op.links.prev;
    if (waits == &op) waits = op.links.next == &op ? nullptr : op.links.next;
  }

  /// The wait that began after `op`, or null.
  [[nodiscard]] wait_op* after(const wait_op& op) const noexcept {
    return op.links.next == waits ? nullptr : op.links.next;
  }

  /// The first wait, from `op` on, that has not been sent.
  [[nodiscard]] wait_op* first_unsent(wait_op* op) const noexcept {
    while (op != nullptr && op->sent) op = after(*op);
    return op;
  }

  /// Whether an older wait than `op` has come back from its executor, to wait on.
  [[nodiscard]] bool would_overtake(const wait_op& op) const noexcept {
    return &op != waits && !(waits->sent && op.links.prev->sent);
  }

  time_point expiry;
  wait_op* waits = nullptr;  ///< A ring, oldest first.
  std::uint32_t turns = 0;   ///< While it is due: how many deliveries it has to make.
  entry_kind kind = entry_kind::fixed;
  std::uint8_t slack = 0;  ///< See `wheel_clock::slack_for`.

  /// The deadline had passed when it was set, so its delivery does not count as late.
  bool overdue : 1 = false;

  /// May be true for one wait, never false for more. Spares a cancellation the miss on its wait.
  bool has_several_waits : 1 = false;

  bool in_fine_wheel : 1 = false;
  bool periodic : 1 = false;       ///< It is an `elastic_entry` that has a `period`.
  bool on_wall_clock : 1 = false;  ///< It is an `elastic_entry` that goes by its `wall_part`.

 private:
  std::atomic<entry_state> state_{entry_state::idle};
};

/// An entry that the engine asks about its deadline. Each call is made with the lock held.
class elastic_entry : public timer_entry {
 public:
  /// Asked whenever the engine is about to act on `expiry`. So the deadline can move later without
  /// the engine being told.
  [[nodiscard]] virtual time_point deadline() const noexcept { return expiry; }

  /// How many deliveries it has that were due by `horizon`, such as missed ticks. It need not count
  /// past `most`.
  [[nodiscard]] virtual std::size_t backlog(time_point /*horizon*/, std::size_t /*most*/) noexcept {
    return 1;
  }

  /// Asked after `backlog`: by when it has more to deliver than that, if it knows.
  [[nodiscard]] virtual time_point more_due_by(time_point /*horizon*/) const noexcept {
    return never;
  }

  /// Its slack goes by this, if that is shorter than its delay, so that rounding misses no tick.
  [[nodiscard]] virtual duration period() const noexcept { return duration::max(); }

  [[nodiscard]] virtual wall_deadline* wall_part() noexcept { return nullptr; }

 protected:
  explicit elastic_entry(entry_kind which = entry_kind::elastic) noexcept { kind = which; }
  ~elastic_entry() = default;
};

/// The entry of a `wall_timer`.
struct wall_entry final : elastic_entry {
  wall_entry() noexcept { on_wall_clock = true; }
  [[nodiscard]] wall_deadline* wall_part() noexcept override { return &wall; }

  wall_deadline wall;
};

/// An entry that has one thing to give to each wait: a tick, or a value.
class gate_entry : public elastic_entry {
 public:
  // Each is called with the lock held, and may change `expiry`.

  /// Whether there is something for one more wait, which is then sent to its executor.
  virtual bool promise(time_point /*horizon*/) noexcept { return true; }

  /// A wait that was promised something has arrived, or never will.
  virtual void end_promise() noexcept {}

  /// Sets aside what a wait that has arrived gets, and returns when that was due. Returns nothing
  /// to keep the wait waiting.
  virtual std::optional<time_point> admit(time_point now) noexcept = 0;

  /// Turns that found no wait, as when another thread was still in the handler of the one before.
  /// That thread makes up for them when its handler returns.
  std::size_t missed_turns = 0;

  /// Where that thread keeps its pointer to this gate, to be cleared if the gate goes first.
  gate_entry** in_handler = nullptr;

 protected:
  gate_entry() noexcept : elastic_entry(entry_kind::gate) {}
  ~gate_entry() = default;
};

/// The entry as a gate, or null.
inline gate_entry* as_gate(timer_entry& entry) noexcept {
  return entry.kind == entry_kind::gate ? static_cast<gate_entry*>(&entry) : nullptr;
}

inline wall_deadline& wall_part_of(timer_entry& entry) noexcept {
  BOOST_ASSERT(entry.on_wall_clock);
  return *static_cast<elastic_entry&>(entry).wall_part();
}

/// For an entry that is not `fixed`, and not idle.
inline time_point current_deadline(timer_entry& entry) noexcept {
  if (!entry.on_wall_clock) return static_cast<elastic_entry&>(entry).deadline();
  wall_deadline& wall = wall_part_of(entry);
  return wall.clock->follow(wall, entry);
}

/// Brings the `expiry` of an elastic entry up to date.
inline void refresh(timer_entry& entry) noexcept {
  if (entry.kind == entry_kind::fixed) return;
  const time_point deadline = current_deadline(entry);
  if (deadline > entry.expiry) entry.overdue = false;
  entry.expiry = deadline;
}

}  // namespace tickwheel::detail
