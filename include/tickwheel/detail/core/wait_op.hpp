#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <cstdint>

namespace tickwheel::detail {

class engine;
struct timer_entry;

enum class outcome : std::uint8_t { fired, aborted, refused, abandoned };

/// What became of a wait while it was being handed off.
enum class passage : std::uint8_t { queued, returned, threw };

/// One call of `async_wait`, as the engine sees it.
class wait_op : pinned {
 public:
  /// Destroys this object, then calls the handler unless `abandoned`. A pooled block is left for
  /// the engine to take back. Called without the lock.
  virtual void complete(outcome how) = 0;

  /// Sends this wait to its executor, where it must reach `engine::arrive`. Called without the
  /// lock, and only if not `direct`.
  virtual passage hand_off(engine& source) = 0;

  /// Fetches a wait and the handler behind it. The pointer may be stale or null.
  static void prefetch(const wait_op* op) noexcept {
    if (op != nullptr) platform::prefetch(op, 64);
  }

  wait_op* next = nullptr;
  wait_op* prev = nullptr;
  timer_entry* owner = nullptr;  ///< Null once the result is settled.
  outcome result = outcome::fired;
  std::uint8_t pooled_lines = 0;  ///< Zero: the handler's allocator owns the memory.
  bool direct = false;            ///< May run on any thread of the context.
  bool needs_own_turn = false;    ///< Its exceptions must not mix with others; see `engine::drain`.
  bool cancellable = false;       ///< Is a `cancellable_op`.
  bool in_flight = false;         ///< Handed off, and not yet arrived.
  bool latecomer = false;         ///< Began when its timer was already being delivered.

 protected:
  wait_op() = default;
  ~wait_op() = default;
};

/// A wait whose handler may have a cancellation slot.
class cancellable_op : public wait_op {
 public:
  using link_type = slot_link<cancellable_op, spin_lock>;

  link_type* link = nullptr;

  template <class CancellationType>
  void cancel_requested(held_lock& /*held*/, CancellationType type) noexcept {
    if (type != CancellationType::none) abort();
  }

 protected:
  explicit cancellable_op(engine& source) noexcept : engine_(source) { cancellable = true; }
  ~cancellable_op() = default;

 private:
  void abort() noexcept;

  engine& engine_;
};

}  // namespace tickwheel::detail
