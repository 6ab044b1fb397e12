#pragma once

// The service without Asio: its parts, under one lock, and the life of a wait among them.
//
// Locking rules:
// - The lock guards every part, every entry that is not idle, and every wait that has started.
// - Users' code never runs under it: no handler, move, destructor, allocator or log sink.
// - Asio's own locks may be taken under it, never the other way round.
// - A public function that takes a `held_lock` needs it held. If that is not const, the function
//   may release the lock for a while. Of the other public functions, those that use guarded state
//   take the lock themselves. Private functions need it held.

#include <tickwheel/detail/core/abort_queue.hpp>
#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/core/counters.hpp>
#include <tickwheel/detail/core/delivery.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/core/rounds.hpp>
#include <tickwheel/detail/core/schedule.hpp>
#include <tickwheel/detail/core/wake_up.hpp>
#include <tickwheel/detail/core/warnings.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/support/block_pool.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/wheel_options.hpp>

#include <cstddef>
#include <limits>
#include <memory>
#include <utility>

namespace tickwheel::detail {

class engine : pinned {
 public:
  static constexpr std::size_t all_waits = std::numeric_limits<std::size_t>::max();

  /// The engine outlives its service while a tool, or a wait that was dispatched, needs it.
  struct releaser {
    void operator()(engine* self) const noexcept;
  };
  using reference = std::unique_ptr<engine, releaser>;

  /// Throws `std::invalid_argument` for bad options.
  static reference create(const wheel_options& options, event_loop& loop);
  reference share(const held_lock& /*held*/) noexcept {
    ++references_;
    return reference(this);
  }

  /// Drops a reference, if it is one, without taking the lock again. May leave the lock released.
  static void let_go(held_lock& held, reference owned) noexcept {
    if (owned) owned.release()->release(held);
  }

  /// Destroys every handler. May be called again.
  void shut_down() noexcept;

  [[nodiscard]] spin_lock& mutex() noexcept { return mutex_; }
  [[nodiscard]] held_lock lock() noexcept {
    mutex_.lock();
    return {mutex_, std::adopt_lock};
  }
  [[nodiscard]] const wheel_clock& clock() const noexcept { return clock_; }
  [[nodiscard]] const wheel_options& options() const noexcept { return options_; }
  [[nodiscard]] delivery& deliveries() noexcept { return delivery_; }
  [[nodiscard]] block_pool& pool(const held_lock& /*held*/) noexcept { return pool_; }
  [[nodiscard]] bool closed(const held_lock& /*held*/) const noexcept { return closed_; }
  [[nodiscard]] wheel_stats stats() noexcept;

  /// Reads the clock, for `count_fired` too.
  time_point now(const held_lock& /*held*/) noexcept { return schedule_.read_clock(); }

  /// Virtual time. Each throws `std::logic_error` on the real clock.
  void require_virtual_time() const;
  void advance(duration step);
  bool advance_to_next_event(time_point end);  ///< Returns false if there is none by `end`.

  // Timers. A count is that of the waits cancelled.

  /// Takes ownership of `op`.
  void start(held_lock& held, timer_entry& entry, wait_op& op) noexcept {
    if (closed_ || !admission_.admit()) [[unlikely]] {
      return refuse(held, op);
    }
    entry.add_wait(op);
    if (op.way != route::batch) entry.set_unbatched();
    if (entry.state() == entry_state::due) {
      op.state = wait_state::latecomer;
    } else {
      schedule_.file(entry);
    }
  }

  std::size_t cancel(timer_entry& entry, std::size_t most) noexcept {
    const held_lock held = lock();
    return abort_waits(entry, most);
  }

  std::size_t reset(timer_entry& entry, time_point expiry) noexcept {
    const held_lock held = lock();
    entry.expiry = expiry;
    return abort_waits(entry, all_waits);
  }

  /// Cancels, and leaves `entry` idle.
  void retire(timer_entry& entry) noexcept;

  /// Moves the deadline. `not_before_now` may spare a reading of the clock.
  void reschedule(const held_lock& /*held*/, timer_entry& entry, time_point expiry,
                  time_point not_before_now = never) noexcept {
    entry.expiry = expiry;
    if (entry.waits == nullptr) return;
    if (entry.state() == entry_state::unlisted) {
      // Its waits look at the deadline when they arrive.
      entry.overdue = expiry <= schedule_.read_clock();
    } else if (expiry > not_before_now) {
      schedule_.file(entry, false);
    } else {
      schedule_.file(entry);
    }
  }

  /// Gives the deadline and the waits of `from` to `to`, which is idle.
  void transfer(timer_entry& from, timer_entry& to) noexcept;

  // Alarms. The caller owns a reference to each.

  /// Returns false at the pending cap, and after shutdown. Call `set` before releasing the lock.
  [[nodiscard]] bool enroll(const held_lock& held, alarm& entry, bool capped = true) noexcept;

  /// `now` is a recent reading of the clock.
  void set(const held_lock& held, alarm& entry, time_point when, time_point now) noexcept;

  /// Does nothing unless enrolled.
  void withdraw(const held_lock& held, alarm& entry, outcome how) noexcept;

  /// Counts a delivery of `due`, as of the engine's latest reading of the clock.
  void count_fired(const held_lock& held, const timer_entry& entry, time_point due) noexcept;

  // Waits on the way to their handlers.

  /// Calls the plain callbacks that were cancelled, and tidies up after cancellations.
  void drain_aborted();

  /// A wait that was posted has reached the context, and has further to go.
  void dispatch_settled(unbatched_wait& op);

  /// A wait that was dispatched has reached its executor: deliver it, unless its deadline moved.
  void arrive(unbatched_wait& op);

  /// A wait that was dispatched never will arrive. With `retry`, it is sent again.
  void lost(unbatched_wait& op, bool retry) noexcept;

 private:
  friend class delivery;
  friend class unbatched_wait;

  engine(const wheel_options& options, event_loop& loop);
  ~engine() = default;
  void release(held_lock& held) noexcept;
  void advance_to(time_point when) noexcept;

  void request_abort_drain() noexcept {
    if (!abort_drain_queued_ && !closed_) {
      abort_drain_queued_ = true;
      loop_.post_abort_drain();
    }
  }

  // The common cancellation touches only the timer, which keeps its slot for the next wait.
  std::size_t abort_waits(timer_entry& entry, std::size_t most) noexcept {
    if (entry.waits == nullptr) return 0;
    if (entry.has_several_waits || !entry.in_wheel()) [[unlikely]] {
      return abort_each(entry, most);
    }
    schedule_.stage(entry);
    entry.skips_round = rounds_.stamp();
    admission_.leave();
    counters_.cancelled.add();
    request_abort_drain();
    wait_op& op = *std::exchange(entry.waits, nullptr);
    if (entry.unbatched()) {
      platform::prefetch_all(&op, 320);
      queue(op, outcome::aborted);
    } else {
      aborted_.push_aborted(op);
    }
    return 1;
  }

  // Sends off a wait that has left its entry without firing.
  void queue(wait_op& op, outcome how) noexcept {
    cut_link(op);
    if (op.way != route::batch && !closed_) [[likely]] {
      op.owner = nullptr;
      op.result = how;
      if (static_cast<unbatched_wait&>(op).post()) return;
      how = outcome::abandoned;
    }
    aborted_.push(op, how);
    request_abort_drain();
  }

  static void cut_link(wait_op& op) noexcept {
    if (op.way != route::batch) unbatched_wait::link_type::cut(static_cast<unbatched_wait&>(op));
  }

  void refuse(held_lock& held, wait_op& op) noexcept;
  std::size_t abort_each(timer_entry& entry, std::size_t most) noexcept;
  void abort_one(wait_op& op) noexcept;
  void detach(wait_op& op) noexcept;
  void note_arrival(wait_op& op) noexcept;
  void give_up(wait_op& op) noexcept;
  void wait_again(timer_entry& entry) noexcept;
  bool try_fire(const held_lock& held, wait_op& op) noexcept;

  // Each returns whether `batched` holds and another handler may follow.
  bool complete(held_lock& held, wait_op& op, outcome how, bool batched = false);
  bool deliver(held_lock& held, wait_op& op, bool batched);
  bool ring(held_lock& held, alarm& entry, bool batched);

  void settle_soon() noexcept;
  void settle(held_lock& held) noexcept;

  spin_lock mutex_;
  bool closed_ = false;
  bool abort_drain_queued_ = false;
  std::size_t references_ = 1;
  event_loop& loop_;
  block_pool pool_;
  admission admission_;
  wake_up ticks_;
  rounds rounds_;
  abort_queue aborted_;
  counters counters_;

  // Read without the lock, so kept among what is seldom written.
  wheel_options options_;
  wheel_clock clock_;
  warnings warnings_;

  schedule schedule_;
  delivery delivery_;
};

}  // namespace tickwheel::detail
