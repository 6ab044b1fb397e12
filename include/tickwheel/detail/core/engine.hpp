#pragma once

// The service without Asio: its parts, under one lock, and the life of a wait among them.
//
// Locking rules:
// - The lock guards every part, every entry that is not idle, and every wait that is pending.
// - Users' code never runs under it: no handler, move, destructor or log sink, and no allocator but
//   the context's own.
// - Asio's own locks may be taken under it, never the other way round.
// - A public function that takes a `held_lock` needs it held. If that is not const, the function
//   may release the lock. Of the other public functions, those that use guarded state take the lock
//   themselves. Private functions need it held.

#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/core/catch_up.hpp>
#include <tickwheel/detail/core/due_list.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/core/schedule.hpp>
#include <tickwheel/detail/core/time_holds.hpp>
#include <tickwheel/detail/core/wake_up.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/report/counters.hpp>
#include <tickwheel/detail/report/origin_table.hpp>
#include <tickwheel/detail/report/warnings.hpp>
#include <tickwheel/detail/support/block_pool.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/wheel_options.hpp>

#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

namespace tickwheel::detail {

class engine : pinned {
 public:
  static constexpr std::size_t all_waits = std::numeric_limits<std::size_t>::max();

  /// The engine outlives its service while a tool, or a wait that was sent, needs it.
  struct releaser {
    void operator()(engine* self) const noexcept;
  };
  using reference = std::unique_ptr<engine, releaser>;

  /// Throws `std::invalid_argument` for bad options.
  static reference create(const wheel_options& options, event_loop& loop, memory_source& memory);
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

  /// After `shut_down`: returns all that came from the `memory_source`.
  void free_memory() noexcept;

  [[nodiscard]] spin_lock& mutex() noexcept { return mutex_; }
  [[nodiscard]] held_lock lock() noexcept {
    mutex_.lock();
    return {mutex_, std::adopt_lock};
  }
  [[nodiscard]] const wheel_clock& clock() const noexcept { return clock_; }
  [[nodiscard]] wall_clock& wall() noexcept { return wall_; }
  [[nodiscard]] const wheel_options& options() const noexcept { return options_; }
  [[nodiscard]] event_loop& loop() const noexcept { return loop_; }  ///< Until it is closed.
  [[nodiscard]] block_pool& pool(const held_lock& /*held*/) noexcept { return *pool_; }
  [[nodiscard]] bool closed(const held_lock& /*held*/) const noexcept { return closed_; }
  [[nodiscard]] bool stopped(const held_lock& /*held*/) const noexcept {
    return closed_ || loop_.stopped();
  }
  [[nodiscard]] bool holds_work(const held_lock& /*held*/) const noexcept {
    return admission_.holds_work();
  }
  [[nodiscard]] origin_table& origins(const held_lock& /*held*/) noexcept { return origins_; }
  [[nodiscard]] wheel_stats stats() noexcept;
  [[nodiscard]] std::string describe_pending();

  /// Reads the clock, for `count_fired` too.
  time_point now(const held_lock& /*held*/) noexcept { return now_ = clock_.now(); }

  /// Virtual time. Each throws `std::logic_error` on the real clock.
  void require_virtual_time() const;
  void advance(duration step);
  void step_wall_clock(duration step);
  bool advance_to_next_event(time_point end);  ///< Returns false if there is none by `end`.

  /// Null on the real clock.
  [[nodiscard]] const std::shared_ptr<time_holds>& holds() const noexcept { return holds_; }

  // Timers. A count is that of the waits cancelled.

  /// Takes ownership of `op`.
  void start(held_lock& held, timer_entry& entry, wait_op& op, const origin& source) noexcept {
    // Other libraries expect no error from a `steady_timer` but `operation_aborted`.
    if (closed_ || !admission_.admit(source.kind != tool::steady_timer)) [[unlikely]] {
      return refuse(held, op);
    }
    op.links.core = this;
    op.source = origins_.id_of(source);
    entry.add_wait(op);
    schedule_.file(entry);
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

  /// Moves the deadline. `now` is a reading of the clock, if the caller has one.
  void reschedule(const held_lock& /*held*/, timer_entry& entry, time_point expiry,
                  std::optional<time_point> now = {}) noexcept {
    entry.expiry = expiry;
    if (entry.waits == nullptr) return;
    if (entry.state() == entry_state::unlisted) {
      // Its waits look at the deadline when they arrive.
      entry.overdue = clock_.has_passed(expiry);
    } else if (now) {
      schedule_.file(entry, *now);
    } else {
      schedule_.file(entry);
    }
  }

  /// Gives the deadline and the waits of `from` to `to`, which is idle.
  void transfer(timer_entry& from, timer_entry& to) noexcept;

  // Alarms. The caller owns a reference to each.

  /// Returns false at the pending cap, and after shutdown.
  [[nodiscard]] bool enroll(const held_lock& held, alarm& entry, bool capped = true) noexcept;

  /// `now` is a recent reading of the clock.
  void set(const held_lock& held, alarm& entry, time_point when, time_point now) noexcept;

  /// Sets an alarm that has a `wall_part` for that. It follows the wall clock until the next `set`.
  void set_on_wall_clock(const held_lock& held, alarm& entry, wall_time when) noexcept;

  /// For an alarm that has rung, and is about to act. If the wall clock has been stepped back
  /// meanwhile, sets it again and returns true.
  [[nodiscard]] bool stepped_back(const held_lock& held, alarm& entry) noexcept;

  /// Does nothing unless enrolled.
  void withdraw(const held_lock& held, alarm& entry, outcome how) noexcept;

  /// Withdraws an alarm that is `in_wheel`, but leaves it there while its neighbours are fetched.
  /// The caller keeps it alive until after `finish_withdrawals`, and does not enroll it again.
  void begin_withdrawal(const held_lock& held, alarm& entry) noexcept;
  void finish_withdrawals(const held_lock& /*held*/) noexcept { schedule_.flush(); }

  /// Counts a delivery of `due`, as of the engine's latest reading of the clock.
  void count_fired(const held_lock& held, const timer_entry& entry, time_point due) noexcept;

  /// How many steps of its own bookkeeping a tool may take before it lets other handlers run.
  [[nodiscard]] std::size_t budget(const held_lock& /*held*/) const noexcept { return budget_; }

  /// The loop has seen all I/O that was ready by this time.
  [[nodiscard]] time_point io_seen_until(const held_lock& /*held*/) const noexcept {
    return catch_up_.seen_until();
  }

  // The handlers that `event_loop` queues.

  /// Queues a turn for each delivery that is due, as the budget allows, and sets the timer again.
  void tick();
  void timer_cancelled() noexcept;
  void take_turn(held_lock& held);

  /// Logs the warnings, and lets `run()` return if nothing is pending.
  void tidy_up();

  // Waits on the way to their handlers.

  /// A wait that was posted has reached the context.
  void deliver_ended(wait_op& op);

  /// A wait that was dispatched has reached its executor: deliver it, unless its deadline moved.
  void arrive(wait_op& op);

  /// A wait that was dispatched never will arrive. With `retry`, it is sent again.
  void lost(wait_op& op, bool retry) noexcept;

 private:
  friend struct wait_links;

  engine(const wheel_options& options, event_loop& loop, memory_source& memory);
  ~engine() = default;
  void release(held_lock& held) noexcept;
  void advance_to(time_point when) noexcept;

  // The common cancellation leaves the timer in its slot, for the next wait.
  std::size_t abort_waits(timer_entry& entry, std::size_t most) noexcept {
    if (entry.waits == nullptr) return 0;
    if (entry.has_several_waits || !entry.in_wheel() || entry.kind == entry_kind::gate)
        [[unlikely]] {
      return abort_each(entry, most);
    }
    platform::prefetch_all(entry.waits, 128);
    schedule_.stage(entry);
    admission_.leave();
    counters_.cancelled.add();
    post(*std::exchange(entry.waits, nullptr), outcome::aborted);
    return 1;
  }

  // Sends off a wait that has left its entry without firing. Once queued, it is work in itself.
  void post(wait_op& op, outcome how) noexcept {
    wait_links::link_type::cut(op.links);
    op.result = how;
    if (closed_ || !op.post(*this)) [[unlikely]] {
      op.result = outcome::abandoned;
      return due_.push_ended(op);
    }
    if (admission_.holds_needless_work()) admission_.release_work();
  }

  void refuse(held_lock& held, wait_op& op) noexcept;
  std::size_t abort_each(timer_entry& entry, std::size_t most) noexcept;
  void abort_one(wait_op& op) noexcept;
  void detach(wait_op& op) noexcept;
  void unlist(timer_entry& entry) noexcept;
  void note_arrival(wait_op& op) noexcept;
  void give_up(wait_op& op, outcome how) noexcept;
  void wait_again(timer_entry& entry) noexcept;

  void count_withdrawn(alarm& entry, outcome how) noexcept;
  void queue_turns(std::size_t& left);
  void ring(held_lock& held, alarm& entry, bool last_turn);
  [[nodiscard]] wait_op* next_unsent(const timer_entry& entry) const noexcept;
  [[nodiscard]] wait_op* take_wait(timer_entry& entry, bool last_turn) noexcept;
  void send(held_lock& held, wait_op& op);
  void fire(held_lock& held, wait_op& op);
  void fire_gate(held_lock& held, gate_entry& gate, wait_op& op);
  void make_up_missed_turns(held_lock& held, gate_entry* const& watched);
  void complete(held_lock& held, wait_op& op);
  void settle() noexcept;

  spin_lock mutex_;
  bool closed_ = false;
  std::size_t references_ = 1;
  event_loop& loop_;
  std::optional<block_pool> pool_;
  admission admission_;
  wake_up ticks_;
  due_list due_;
  time_point now_;
  std::size_t budget_ = 0;
  wait_op* resume_at_ = nullptr;  // No older wait of its entry is still to be sent.
  catch_up catch_up_;
  counters counters_;

  // Read without the lock, so kept among what is seldom written.
  wheel_options options_;
  wheel_clock clock_;
  warnings warnings_;
  std::shared_ptr<time_holds> holds_;
  origin_table origins_;
  wall_clock wall_;
  std::mutex describing_;  // Taken before the lock.

  schedule schedule_;
};

}  // namespace tickwheel::detail
