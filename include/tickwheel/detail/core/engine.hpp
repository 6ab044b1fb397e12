#pragma once

// The service without Asio: its parts, under one lock, and the life of a wait among them.
//
// Locking rules:
// - The lock guards every part, every entry that is not idle, and every wait that is pending.
// - Users' code never runs under it: no handler, move, destructor or log sink, and no allocator but
//   a context's own. An executor may be asked for its context.
// - Asio's own locks may be taken under it, never the other way round.
// - A public function that takes a `held_lock` needs it held. If that is not const, the function
//   may release the lock. Of the other public functions, those that use guarded state take the lock
//   themselves. Private functions need it held.

#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/core/catch_up.hpp>
#include <tickwheel/detail/core/change_buffer.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/core/item_entry.hpp>
#include <tickwheel/detail/core/pace.hpp>
#include <tickwheel/detail/core/schedule.hpp>
#include <tickwheel/detail/core/time_holds.hpp>
#include <tickwheel/detail/core/wake_up.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/report/counters.hpp>
#include <tickwheel/detail/report/lag_gauge.hpp>
#include <tickwheel/detail/report/origin_table.hpp>
#include <tickwheel/detail/report/warnings.hpp>
#include <tickwheel/detail/support/block_pool.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/wheel_options.hpp>

#include <algorithm>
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
  [[nodiscard]] lag_gauges& lag() noexcept { return lag_; }
  [[nodiscard]] wheel_stats stats() noexcept;
  [[nodiscard]] std::string describe_pending();

  /// Reads the clock, for `count_fired` too.
  time_point now(const held_lock& /*held*/) noexcept { return now_ = clock_.now(); }

  /// Each throws `std::logic_error` on the real clock. Time moves for every engine that has joined.
  [[nodiscard]] virtual_clock& virtual_time() const;
  void advance(duration step);
  void step_wall_clock(duration step);

  void join_virtual_clock();  ///< If it has one, once the loop is ready for calls.

  /// Null on the real clock.
  [[nodiscard]] const std::shared_ptr<virtual_clock>& shared_clock() const noexcept {
    return virtual_clock_;
  }
  [[nodiscard]] std::shared_ptr<time_holds> holds() const noexcept;

  /// What `run_virtual` asks before a jump.
  [[nodiscard]] time_point next_event() noexcept;
  [[nodiscard]] bool next_event_has_limit() noexcept;  ///< One that would blame a peer.
  [[nodiscard]] bool has_foreground_deadline();        ///< One that can come.

  // Timers. A count is that of the waits cancelled.

  /// Takes ownership of `op`.
  void start(held_lock& held, timer_entry& entry, wait_op& op, const origin& source) noexcept {
    op.core = this;
    const item_entry* const items = items_of(entry);
    // Other libraries expect no error from a `steady_timer` but `operation_aborted`.
    if (closed_ || (items != nullptr && items->closed) ||
        !admission_.admit(source.kind != tool::steady_timer)) [[unlikely]] {
      return refuse(held, entry, op);
    }
    op.source = origins_.id_of(source);
    entry.add_wait(op);
    schedule_.file(entry);
    prefetch_aborted();
  }

  std::size_t cancel(timer_entry& entry, std::size_t most) noexcept {
    const held_lock held = lock();
    const list_node links = entry;
    const std::size_t count = abort_waits(entry, most);
    links.prefetch_neighbours();  // For the flush that takes it out of its slot.
    prefetch_aborted();
    return count;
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
    if (entry.state() == entry_state::sent || entry.has_several_waits) [[unlikely]] {
      return reschedule_each(entry);
    }
    now ? schedule_.file(entry, *now) : schedule_.file(entry);
  }

  /// Ends its waits with `how`, and those that start later too.
  void close(item_entry& entry, outcome how) noexcept;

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

  /// A background alarm rings like any other, but does not keep `run()` alive. That lasts until it
  /// is withdrawn. Does nothing unless enrolled.
  void set_background(const held_lock& held, alarm& entry, bool background) noexcept;

  /// Does nothing unless enrolled.
  void withdraw(const held_lock& held, alarm& entry, outcome how) noexcept;

  /// `enroll` and `set`, for a new alarm. If it succeeds, the caller gives the engine a reference
  /// before it releases the lock. That need not take an atomic operation.
  [[nodiscard]] bool adopt(const held_lock& /*held*/, alarm& entry, time_point when, time_point now,
                           bool background = false) noexcept {
    BOOST_ASSERT(!entry.enrolled() && !entry.on_wall_clock);
    if (!admit_alarm(true)) return false;
    // Before it is filed, since the wake-up for a background alarm must be no work.
    if (background) move_to_background(entry);
    entry.expiry = when;
    schedule_.file(entry, now);
    return true;
  }

  /// `withdraw`, for an alarm that is enrolled. The caller gets the engine's reference.
  void hand_back(const held_lock& held, alarm& entry, outcome how) noexcept;

  /// As `hand_back`, for one that is `in_wheel`, but leaves it there while its neighbours are
  /// fetched. The caller keeps it until `finish_withdrawals`, and does not enroll it again.
  void begin_withdrawal(const held_lock& held, alarm& entry) noexcept;
  void finish_withdrawals(const held_lock& /*held*/) noexcept { schedule_.flush(); }

  /// Until `changes` are unlinked, the engine flushes them in each tick, in `next_event` and
  /// `describe_pending`, and at shutdown.
  void add_buffer(const held_lock& /*held*/, change_buffer& changes) noexcept {
    buffers_.push_back(changes);
  }

  /// The time by which that next happens. Nothing if no change may be buffered: during a tick; with
  /// a cap or origins, which need each call as it is made; and where the lock costs nothing.
  [[nodiscard]] std::optional<time_point> next_flush(const held_lock& /*held*/) const noexcept {
    if (wake_up_.in_tick() || options_.max_pending != 0 || options_.track_origins ||
        options_.single_threaded) {
      return std::nullopt;
    }
    return wake_up_.tick_by();
  }

  /// Counts a delivery of `due`, as of the engine's latest reading of the clock.
  void count_fired(const held_lock& held, const timer_entry& entry, time_point due) noexcept;

  /// The loop has seen all I/O that was ready by this time.
  [[nodiscard]] time_point io_seen_until(const held_lock& /*held*/) const noexcept {
    return std::min(catch_up_.seen_until(), schedule_.horizon());
  }

  // What `event_loop` calls.

  /// The reactor has found that the wake-up has come, and queues a tick. Returns when the next is
  /// to be, or nothing if the lock is taken: the caller holds the reactor's, which comes after
  /// ours.
  [[nodiscard]] std::optional<time_point> note_poll(time_point now) noexcept;

  /// Each sends what is due, as the budget allows. Only one of them runs at a time.
  void tick(const tick_times& times);
  void marker_arrived();

  /// Rings the alarm that was sent first. So alarms keep their order whichever thread comes first,
  /// and one that is withdrawn meanwhile leaves nothing behind.
  void ring(held_lock& held);

  // Waits that have been sent.

  /// It has reached its executor: deliver it, unless its deadline has moved. `ignores_stop` says
  /// that Asio would call it even after `stop()`.
  void arrive(wait_op& op, bool ignores_stop = false) {
    op.ended() ? op.complete() : arrive_pending(op, ignores_stop);
  }

  /// It has reached the context, and goes on to its executor. That may outlast the context.
  [[nodiscard]] reference depart(wait_op& op) noexcept;

  /// It never will arrive. With `retry`, it is sent again.
  void lost(wait_op& op, bool retry) noexcept;

 private:
  friend class slice;
  friend class wait_op;
  class item_slice;

  /// Entries that are visited, or waits that are sent, before other threads may have the lock.
  static constexpr std::size_t steps_under_lock = 256;

  engine(const wheel_options& options, std::shared_ptr<virtual_clock> time, event_loop& loop,
         memory_source& memory);
  ~engine() = default;
  void release(held_lock& held) noexcept;
  void leave_virtual_clock() noexcept;
  void release_work() noexcept;
  void release_needless_work() noexcept {
    if (admission_.holds_needless_work()) release_work();
  }
  void request_warning() noexcept;

  // The common cancellation leaves the timer in its slot, for the next wait.
  std::size_t abort_waits(timer_entry& entry, std::size_t most) noexcept {
    if (entry.waits == nullptr) return 0;
    if (!has_one_unsent_wait(entry)) [[unlikely]] {
      return end_each(entry, most, outcome::aborted);
    }
    if (!entry.has_plain_wait) entry.prefetch_wait();
    schedule_.stage(entry);
    send_aborted(*std::exchange(entry.waits, nullptr), entry.has_plain_wait);
    return 1;
  }

  // It may say no for one that has. It does not touch the wait.
  static bool has_one_unsent_wait(const timer_entry& entry) noexcept {
    return entry.waits != nullptr && !entry.has_several_waits && entry.in_wheel() &&
           entry.kind != entry_kind::items;
  }

  void send_aborted(wait_op& op, bool plain) noexcept {
    admission_.leave();
    counters_.cancelled.add();
    aborted_ = &op;
    if (!plain || !loop_.post_aborted(op)) {
      send_ended(op, outcome::aborted);
    } else if (admission_.holds_needless_work()) {
      admission_.release_work();
    }
  }

  // A prefetch waits for its page walk, and the next atomic operation waits for the prefetch. So it
  // comes last in a cancellation, or in the wait that follows one, and overlaps the caller's work.
  void prefetch_aborted() const noexcept { platform::prefetch_all(aborted_, 128); }

  // Once it is queued, the wait is work in itself.
  void send_ended(wait_op& op, outcome how) noexcept {
    op.leave_slot();
    op.result.store(how, std::memory_order_relaxed);
    op.send();
    loop_.post_batch();
    if (admission_.holds_needless_work()) admission_.release_work();
  }

  // engine_waits.cpp
  void refuse(held_lock& held, timer_entry& entry, wait_op& op) noexcept;
  void reschedule_each(timer_entry& entry) noexcept;
  std::size_t end_each(timer_entry& entry, std::size_t most, outcome how) noexcept;
  void end(wait_op& op, outcome how) noexcept;
  void detach(wait_op& op) noexcept;
  void unfile(timer_entry& entry) noexcept;
  void refile(timer_entry& entry) noexcept;
  [[nodiscard]] wait_op*& sent_up_to(timer_entry& entry) noexcept;
  [[nodiscard]] wait_op* next_unsent(timer_entry& entry) noexcept;
  static void mark_sent(wait_op& op, bool sent) noexcept;
  void mark_away(wait_op& op, bool away) noexcept;
  void arrive_pending(wait_op& op, bool ignores_stop);
  void wait_again(const held_lock& held, wait_op& op) noexcept;
  void fire(held_lock& held, wait_op& op, time_point due);

  // engine_items.cpp
  void deliver_item(held_lock& held, wait_op& op);
  void deliver_items(held_lock& held, item_entry& entry, wait_op& first);
  static void end_slices(timer_entry& entry) noexcept;

  // engine_tick.cpp
  void send_due(held_lock& held, time_point busy_since);
  void send_ready(const held_lock& held, std::size_t& budget);
  [[nodiscard]] time_point passed_for(const held_lock& held,
                                      const timer_entry& entry) const noexcept;
  void log_and_rest(held_lock& held) noexcept;
  void note_handler_end(held_lock& held) noexcept;

  bool admit_alarm(bool capped) noexcept {
    if (closed_) return false;
    if (admission_.admit(capped)) return true;
    if (warnings_.note_refused()) request_warning();
    return false;
  }

  // engine_alarms.cpp
  inline void count_withdrawn(alarm& entry, outcome how) noexcept;
  void move_to_background(alarm& entry) noexcept;
  void flush_buffers(const held_lock& held) noexcept;
  void send_alarm(const held_lock& held, alarm& entry);
  void ring_again(const held_lock& held, alarm& entry) noexcept;

  spin_lock mutex_;
  bool closed_ = false;
  std::size_t references_ = 1;
  event_loop& loop_;
  std::optional<block_pool> pool_;
  const void* aborted_ = this;  // The wait that was cancelled last. It may have gone.
  admission admission_;
  wake_up wake_up_;
  time_point now_;
  wait_op* sent_up_to_ = nullptr;  // As in `item_entry`. The other kinds of entry share this one.
  bool behind_ = false;            // The latest tick used up its budget.
  pace pace_;
  catch_up catch_up_;
  list buffers_;
  counters counters_;

  // Read without the lock, so kept among what is seldom written.
  wheel_options options_;
  std::shared_ptr<virtual_clock> virtual_clock_;
  wheel_clock clock_;
  warnings warnings_;
  origin_table origins_;
  wall_clock wall_;
  lag_gauges lag_;
  std::mutex describing_;  // Taken before the lock.

  schedule schedule_;
};

}  // namespace tickwheel::detail
