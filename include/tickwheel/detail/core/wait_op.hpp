#pragma once

#include <tickwheel/detail/report/origin.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

class engine;
class timer_entry;
class wait_op;

enum class outcome : std::uint8_t { fired, aborted, refused, abandoned };

/// Where a wait's handler runs.
enum class route : std::uint8_t {
  context,   ///< On any thread of the timer's context.
  strand,    ///< On a strand directly on that context.
  executor,  ///< Anywhere else.
};

/// What ties a pending wait to its timer, and to its cancellation slot.
struct wait_links {
  using link_type = slot_link<wait_links, spin_lock>;

  template <class CancellationType>
  void cancel_requested(held_lock& /*held*/, CancellationType type) const noexcept {
    if (type != CancellationType::none) abort();
  }

  void abort() const noexcept;

  wait_op* next;
  wait_op* prev;
  timer_entry* owner;
  link_type* link;
  engine* core;
};

/// One call of `async_wait`, as the engine sees it. The engine owns it from its start.
class wait_op : pinned {
 public:
  /// Destroys this object, then calls the handler with `result`, unless that is `abandoned`. A
  /// pooled block is left for the engine to take back. Called without the lock.
  virtual void complete() = 0;

  /// Queues this wait, which has ended, on its strand or else for `engine::deliver_ended`.
  /// Allocates nothing. Called with the lock held, so that the context is never without work for
  /// it. Returns false if the strand has shut down.
  [[nodiscard]] virtual bool post(engine& core) noexcept = 0;

  /// Makes this wait reach `engine::arrive` on its executor, at once if that is free. Called from a
  /// handler of the context, without the lock, and never for `route::context`.
  virtual void dispatch(engine& /*core*/) {}

  /// Whether it has left its timer without firing.
  [[nodiscard]] bool ended() const noexcept { return result != outcome::fired; }

  /// A wait that has ended needs no links, and is queued in their place.
  union {
    wait_links links{};
    std::array<std::byte, sizeof(wait_links)> room;
  };

  std::uint32_t pooled_slab = 0;
  origin_id source{};
  outcome result = outcome::fired;
  route way : 2;
  bool sent : 1 = false;  ///< On its way to its executor. It is pending until it arrives there.
  std::uint8_t pooled_lines : 3 = 0;  ///< Zero: the handler's allocator owns the memory.
  std::uint8_t route_state : 2 = 0;   ///< For the derived class, which would otherwise grow.

 protected:
  explicit wait_op(route by) noexcept : way(by) {}
  ~wait_op() = default;
};

}  // namespace tickwheel::detail
