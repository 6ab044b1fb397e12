#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/slot_link.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <cstdint>

namespace tickwheel::detail {

class engine;
class timer_entry;

enum class outcome : std::uint8_t { fired, aborted, refused, abandoned };

/// How a wait reaches its handler.
enum class route : std::uint8_t {
  batch,     ///< A plain callback on an `io_context`: one Asio handler may call many.
  context,   ///< On any thread of the context, from an Asio handler of its own.
  executor,  ///< Through a strand or some other executor.
};

enum class wait_state : std::uint8_t {
  waiting,
  latecomer,  ///< Began when its timer was due already, and goes in a later round than the others.
  sent,       ///< Queued on its executor. Still pending, until it arrives there.
};

/// One call of `async_wait`, as the engine sees it. The engine owns it from its start.
class wait_op : pinned {
 public:
  /// Destroys this object, then calls the handler unless `abandoned`. A pooled block is left for
  /// the engine to take back. Called without the lock.
  virtual void complete(outcome how) = 0;

  /// Fetches a wait and the handler behind it. The pointer may be stale or null.
  static void prefetch(const wait_op* op) noexcept {
    if (op != nullptr) platform::prefetch(op, 64);
  }

  wait_op* next = nullptr;
  wait_op* prev = nullptr;
  timer_entry* owner = nullptr;  ///< Null once the result is settled.
  outcome result = outcome::fired;
  wait_state state = wait_state::waiting;
  route way = route::batch;       ///< Any other makes it an `unbatched_wait`.
  std::uint8_t pooled_lines = 0;  ///< Zero: the handler's allocator owns the memory.
  std::uint32_t pooled_slab = 0;

 protected:
  wait_op() = default;
  ~wait_op() = default;
};

/// A wait that can be queued by itself. Only these have a cancellation slot.
class unbatched_wait : public wait_op {
 public:
  using link_type = slot_link<unbatched_wait, spin_lock>;

  /// Queues this wait, whose result is settled, to complete on its executor.
  /// Allocates nothing. Called with the lock held, so that the context is never without work for
  /// it. Returns false, and leaves the wait alone, if the executor has shut down.
  [[nodiscard]] virtual bool post() noexcept = 0;

  /// Makes this wait reach `engine::arrive` on its executor, at once if that is free. Called from a
  /// handler of the context, without the lock.
  virtual void dispatch() = 0;

  template <class CancellationType>
  void cancel_requested(held_lock& /*held*/, CancellationType type) noexcept {
    if (type != CancellationType::none) abort();
  }

  link_type* link = nullptr;
  engine& core;

 protected:
  unbatched_wait(engine& source, route by) noexcept : core(source) { way = by; }
  ~unbatched_wait() = default;

 private:
  void abort() noexcept;
};

}  // namespace tickwheel::detail
