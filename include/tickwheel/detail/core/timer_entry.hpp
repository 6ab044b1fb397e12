#pragma once

// A timer as the engine sees it: a deadline, and the waits on it.
//
// States
//   idle      No wait is pending. The engine holds no pointer to the entry.
//   filed     In the wheel, in its deadline's slot or an earlier one.
//   staged    Was filed when its wait was cancelled. It keeps that slot, right or wrong, in
//             the hope of another wait, until `schedule::flush` looks at a batch of them together.
//   due       In the due list, awaiting delivery.
//   unlisted  Pending, but in no list: each wait is on the way to its executor.
//   parked    An alarm that is due, and awaits the end of a catch-up.
//
// Transitions
//   idle     -> filed, due       a wait starts
//   filed    -> due              its tick comes, or the deadline moves into the past
//   filed    -> staged           its only wait is cancelled
//   staged   -> filed, idle      the flush finds it with a wait, or without
//   due      -> filed            the deadline moves or is touched; an alarm rings
//   due      -> unlisted         its last wait is sent to an executor
//   unlisted -> filed, due       a wait starts, or one arrives and finds that it must wait on
//   filed    -> parked -> due    a ringing alarm calls `engine::await_io`; the catch-up ends
//   any      -> idle             its last wait fires or is cancelled; an alarm is withdrawn
//
// Ownership
//   The user's timer owns the entry. While it is idle its owner may use it freely, and otherwise
//   the engine's lock guards every field. Storing `idle` is the last thing that the engine does to
//   an entry, so an owner that sees it may destroy the entry without the lock.

#include <tickwheel/detail/core/wait_op.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>
#include <optional>

namespace tickwheel::detail {

enum class entry_state : std::uint8_t { idle, filed, staged, due, unlisted, parked };

/// Which class an entry is: `timer_entry` itself, or one of the three that derive from it.
enum class entry_kind : std::uint8_t { fixed, gate, elastic, alarm };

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

  /// Whether it is delivered from an Asio handler of its own, not in a batch. That stays so once it
  /// has had such a wait, so that a batched one cannot overtake it. Needs no lock.
  [[nodiscard]] bool unbatched() const noexcept {
    return unbatched_.load(std::memory_order_relaxed);
  }
  void set_unbatched() noexcept { unbatched_.store(true, std::memory_order_relaxed); }

  void add_wait(wait_op& op) noexcept {
    op.owner = this;
    has_several_waits = waits != nullptr;
    if (waits == nullptr) {
      waits = op.next = op.prev = &op;
    } else {
      op.next = waits;
      op.prev = waits->prev;
      op.prev->next = waits->prev = &op;
    }
  }

  void remove_wait(wait_op& op) noexcept {
    BOOST_ASSERT(op.owner == this);
    op.owner = nullptr;
    op.prev->next = op.next;
    op.next->prev = op.prev;
    if (waits == &op) waits = op.next == &op ? nullptr : op.next;
  }

  /// The wait that began after `op`, or null.
  [[nodiscard]] wait_op* after(const wait_op& op) const noexcept {
    return op.next == waits ? nullptr : op.next;
  }

  /// Whether an older wait than `op` has come back from its executor, to wait on.
  [[nodiscard]] bool would_overtake(const wait_op& op) const noexcept {
    return &op != waits && (waits->state != wait_state::sent || op.prev->state != wait_state::sent);
  }

  time_point expiry;
  wait_op* waits = nullptr;  ///< A ring, oldest first.

  /// The round in which it may not be delivered; see `rounds::stamp`.
  std::uint32_t skips_round = 0;

  entry_kind kind = entry_kind::fixed;

  /// The deadline had passed when it was set, so its delivery does not count as late.
  bool overdue : 1 = false;

  /// May be true for one wait, never false for more. Spares a cancellation the miss on its wait.
  bool has_several_waits : 1 = false;

  /// Since it became due, a round has ended early on its account.
  bool held_back : 1 = false;

  /// It works through a backlog, such as missed ticks, and so may go many times in one round.
  bool has_backlog : 1 = false;

 private:
  std::atomic<entry_state> state_{entry_state::idle};
  std::atomic<bool> unbatched_{false};
};

/// An entry that has one thing to give to each wait: a tick, or a value.
class gate_entry : public timer_entry {
 public:
  // Each is called with the lock held, and may change `expiry`.

  /// Whether there is something for one more wait, which is then sent to its executor.
  virtual bool promise(time_point /*now*/) noexcept { return true; }

  /// A wait that was promised something has arrived, or never will.
  virtual void end_promise() noexcept {}

  /// Sets aside what a wait that has arrived gets, and returns when that was due. Returns nothing
  /// to keep the wait waiting.
  virtual std::optional<time_point> admit(time_point now) noexcept = 0;

 protected:
  gate_entry() noexcept {
    kind = entry_kind::gate;
    has_backlog = true;
  }
  ~gate_entry() = default;
};

/// An entry whose deadline can move later without the engine being told.
class elastic_entry : public timer_entry {
 public:
  /// Called with the lock held, whenever the engine is about to act on `expiry`.
  [[nodiscard]] virtual time_point deadline() const noexcept = 0;

 protected:
  explicit elastic_entry(entry_kind which = entry_kind::elastic) noexcept { kind = which; }
  ~elastic_entry() = default;
};

/// Brings the `expiry` of an elastic entry up to date.
inline void refresh(timer_entry& entry) noexcept {
  if (entry.kind < entry_kind::elastic) return;
  const time_point deadline = static_cast<elastic_entry&>(entry).deadline();
  if (deadline > entry.expiry) entry.overdue = false;
  entry.expiry = deadline;
}

}  // namespace tickwheel::detail
