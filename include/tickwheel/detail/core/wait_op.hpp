#pragma once

#include <tickwheel/detail/report/origin.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel::detail {

class engine;
class timer_entry;

enum class outcome : std::uint8_t { fired, aborted, refused, stopped, abandoned };

/// Where a wait's handler runs.
enum class route : std::uint8_t {
  context,   ///< On any thread of the timer's context.
  strand,    ///< On a strand directly on that context.
  executor,  ///< Anywhere else.
};

/// One call of `async_wait`, as the engine sees it. The engine owns it from its start.
class wait_op : pinned {
 public:
  /// Destroys this object, then calls the handler with `result`, unless that is `abandoned`. Called
  /// without the lock.
  virtual void complete() = 0;

  /// Puts this wait into the loop's batch or into its strand, on its way to `engine::arrive`.
  /// Allocates nothing. Called with the lock held.
  virtual void send() noexcept = 0;

  /// For a wait that was sent: whether nothing but the context's queue lies before its arrival.
  [[nodiscard]] virtual bool in_context_queue() const noexcept { return way == route::context; }

  /// False if a thread that runs a handler of the same route must not call this one too.
  [[nodiscard]] virtual bool may_run_here() const { return true; }

  /// For `route::executor`: hands this wait to its executor. Called without the lock.
  virtual void dispatch() {}

  /// For a wait that is on another context: has it arrive again at `when`, or at the next `send`,
  /// by that context's timer. Returns false if it cannot.
  [[nodiscard]] virtual bool wait_there(time_point /*when*/, const held_lock& /*held*/) noexcept {
    return false;
  }

  /// Whether it has left its timer without firing. Once that is so, and it has been sent, the
  /// engine does not touch it again. So its arrival needs no lock.
  [[nodiscard]] bool ended() const noexcept {
    return result.load(std::memory_order_acquire) != outcome::fired;
  }

  /// For its cancellation slot.
  template <class CancellationType>
  void cancel_requested(held_lock& held, CancellationType type) noexcept {
    if (type != CancellationType::none) abort(held);
  }

  /// From now on its cancellation slot does not reach it. Called with the lock held.
  void leave_slot() noexcept {
    if (in_slot) cut_link();
  }

  engine* core = nullptr;
  timer_entry* owner = nullptr;
  wait_op* next = nullptr;
  wait_op* prev = nullptr;
  origin_id source{};
  std::atomic<outcome> result{outcome::fired};
  route way : 2;
  bool in_slot : 1 = false;  ///< It began with a cancellation slot that was connected.
  bool sent : 1 = false;     ///< On its way to its executor. It is pending until it arrives.

  /// It has left the context's queue for its executor, and holds no work on the context. Only the
  /// wait of a `fixed` entry does that.
  bool away : 1 = false;

 protected:
  explicit wait_op(route by) noexcept : way(by) {}
  ~wait_op() = default;

 private:
  virtual void cut_link() noexcept {}
  void abort(const held_lock& held) noexcept;
};

}  // namespace tickwheel::detail
