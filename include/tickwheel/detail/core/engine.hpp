#pragma once

// The service's state machine. It knows nothing of Asio.
//
// Locking rules:
// - One lock guards the engine, every engaged entry, and every wait that has been started.
// - Users' code never runs under it: no handler, move, destructor, allocator or log sink.
// - Asio's own locks may be taken under it, never the other way round.
// - A function that takes a `held_lock` needs it held; the others take the lock themselves.

#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/alarm.hpp>
#include <tickwheel/detail/core/counters.hpp>
#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/core/pace.hpp>
#include <tickwheel/detail/core/timer_entry.hpp>
#include <tickwheel/detail/core/wait_op.hpp>
#include <tickwheel/detail/core/warnings.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/support/batch.hpp>
#include <tickwheel/detail/support/block_pool.hpp>
#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>
#include <tickwheel/detail/wheel/wheel.hpp>
#include <tickwheel/wheel_options.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <utility>

namespace tickwheel::detail {

class engine : pinned {
 public:
  static constexpr std::size_t all_waits = std::numeric_limits<std::size_t>::max();

  /// The engine outlives its service while a tool, or a wait queued on another context, needs it.
  struct releaser {
    void operator()(engine* self) const noexcept;
  };
  using reference = std::unique_ptr<engine, releaser>;

  /// Throws `std::invalid_argument` for bad options.
  static reference create(const wheel_options& options, event_loop& loop);
  reference share(const held_lock& held) noexcept;

  [[nodiscard]] spin_lock& mutex() noexcept { return mutex_; }
  [[nodiscard]] held_lock lock() noexcept {
    mutex_.lock();
    return {mutex_, std::adopt_lock};
  }
  [[nodiscard]] const wheel_clock& clock() const noexcept { return clock_; }
  [[nodiscard]] const wheel_options& options() const noexcept { return options_; }
  [[nodiscard]] block_pool& pool(const held_lock& /*held*/) noexcept { return pool_; }
  [[nodiscard]] bool closed(const held_lock& /*held*/) const noexcept { return closed_; }
  [[nodiscard]] wheel_stats stats() noexcept;

  /// How long after its time the latest tick ran.
  [[nodiscard]] duration lag(const held_lock& /*held*/) const noexcept { return lag_; }

  // Timers. A count is that of the waits cancelled.

  /// Takes ownership of `op`. May release the lock for a while.
  void start(const held_lock& held, timer_entry& entry, wait_op& op) noexcept;
  std::size_t cancel(timer_entry& entry, std::size_t most) noexcept;
  std::size_t reset(timer_entry& entry, time_point expiry) noexcept;
  void reschedule(const held_lock& held, timer_entry& entry, time_point expiry) noexcept;
  void abort(wait_op& op) noexcept;  ///< Precondition: the lock is held.

  /// Preconditions: `now` is not before the present, and the entry's kind is `fixed`.
  void reschedule(timer_entry& entry, time_point expiry, time_point now) noexcept;

  /// Cancels, and leaves `entry` disengaged.
  void retire(timer_entry& entry) noexcept;

  /// Gives the waits of `from` to `to`. Precondition: `to` is not engaged.
  void transfer(timer_entry& from, timer_entry& to) noexcept;

  // Alarms. The caller owns a reference to each.

  /// Returns false at the pending cap, and after shutdown. Call `set` before releasing the lock.
  [[nodiscard]] bool enroll(const held_lock& held, alarm& entry, bool capped = true) noexcept;

  /// Precondition: enrolled, and `now` is a recent reading of the clock.
  void set(const held_lock& held, alarm& entry, time_point when, time_point now) noexcept;

  /// Does nothing unless enrolled.
  void withdraw(const held_lock& held, alarm& entry, outcome how) noexcept;

  /// Reads the clock, for `count_fired` too.
  time_point now(const held_lock& /*held*/) noexcept { return read_clock(); }

  /// Counts a delivery of `due`, as of the engine's latest reading of the clock.
  void count_fired(const held_lock& held, const timer_entry& entry, time_point due) noexcept;

  // The event loop's side.

  void tick(bool time_came);
  void drain(std::size_t ticket);
  void extra_drain();

  /// Returns a ticket, unless a drain is queued. The caller must see that `drain` gets it soon.
  [[nodiscard]] std::optional<std::size_t> promise_drain() noexcept;

  /// A wait that was handed off has reached its executor: deliver it, unless its deadline moved.
  void arrive(wait_op& op);

  /// A wait that was handed off never will. With `retry`, it is handed off again.
  void lost(wait_op& op, bool retry) noexcept;

  /// Destroys every handler. May be called again.
  void shut_down() noexcept;

  // Virtual time. Each throws `std::logic_error` on the real clock.

  void require_virtual_time() const;
  void advance(duration step);

  /// Returns false if no finite deadline is left.
  bool advance_to_next_event();

 private:
  class turn;
  class completion;

  enum class ticker : std::uint8_t { off, awake, asleep };

  engine(const wheel_options& options, event_loop& loop);
  ~engine() = default;
  void release(held_lock& held) noexcept;

  /// Whether a drain is about to put the entry in its right slot.
  [[nodiscard]] bool flush_coming(const timer_entry& entry) const noexcept {
    return entry.staged && !staged_waits_.empty();
  }

  // engine_inline.hpp
  std::size_t abort_waits(timer_entry& entry, std::size_t most) noexcept;
  void stage(timer_entry& entry) noexcept;
  [[nodiscard]] bool may_stay(const timer_entry& entry) const noexcept;
  static void refresh(timer_entry& entry) noexcept;
  wait_op& next_settled() noexcept;
  wait_op& dequeue() noexcept;
  void unfile(timer_entry& entry) noexcept;
  void release_if_unused(timer_entry& entry) noexcept;

  // engine_waits.cpp
  bool admit(bool capped = true) noexcept;
  void refuse(wait_op& op) noexcept;
  void start_anew(const held_lock& held, timer_entry& entry, wait_op& op) noexcept;
  std::size_t abort_each(timer_entry& entry, std::size_t most) noexcept;
  void flush_staged() noexcept;
  void detach(wait_op& op) noexcept;
  void enqueue(wait_op& op, outcome how) noexcept;

  // engine_ticks.cpp
  void file(timer_entry& entry) noexcept;
  void file(timer_entry& entry, bool overdue) noexcept;
  void refile(timer_entry& entry, bool overdue) noexcept;
  bool skip_to(tick_t tick) noexcept;
  void make_due(timer_entry& entry) noexcept;
  [[nodiscard]] tick_t tick_of(const timer_entry& entry) const noexcept;
  time_point read_clock() noexcept { return seen_now_ = clock_.now(); }
  void wake() noexcept;
  void advance_to(time_point when) noexcept;

  // engine_delivery.cpp
  [[nodiscard]] std::size_t ready() const noexcept { return queued_ - dequeued_ + due_count_; }
  void request_drains(std::size_t count) noexcept;
  bool deliver_some(held_lock& held, std::size_t most);
  bool deliver_due(held_lock& held, timer_entry& entry, bool first_of_turn);
  bool deliver(held_lock& held, wait_op& op);
  bool hand_off(held_lock& held, wait_op& op);
  void abandon(const held_lock& held, wait_op& op) noexcept;
  void ring(held_lock& held, alarm& entry);
  bool try_fire(const held_lock& held, wait_op& op) noexcept;
  wait_op* next_to_deliver(timer_entry& entry) noexcept;
  void wait_again(timer_entry& entry) noexcept;
  void land(wait_op& op) noexcept;
  void settle_soon() noexcept;
  void settle() noexcept;
  void report(held_lock& held) noexcept;

  spin_lock mutex_;
  bool closed_ = false;
  bool catching_up_ = false;  // The latest tick ran out of budget.
  ticker ticker_ = ticker::off;
  std::size_t drains_ = 0;  // Queued, and not yet begun.

  // Waits whose result is settled, in order. A due entry's key says how many go before it.
  wait_op* queue_head_ = nullptr;
  wait_op** queue_tail_ = &queue_head_;
  std::uint64_t queued_ = 0;  // Includes the staged.
  std::uint64_t dequeued_ = 0;
  pace pace_;

  list due_;
  std::size_t due_count_ = 0;
  wait_op* resume_at_ = nullptr;  // No earlier wait of its entry is still to be handed off.

  std::size_t references_ = 1;
  tick_t wake_tick_ = no_tick;  // Zero while awake.
  time_point seen_now_;         // The latest reading of the clock.
  duration lag_{};
  event_loop& loop_;
  block_pool pool_;

  // What is probably cold, and is left alone until `flush_staged`.
  batch<wait_op> staged_waits_;        // Cancelled, and not yet in the queue.
  batch<timer_entry> staged_entries_;  // Perhaps without a wait, or in too late a slot.

  std::array<std::uint8_t, event_loop::most_drains> tickets_{};  // Free from `drains_` on.
  wheel wheel_;
  counters counters_;

  admission admission_;
  warnings warnings_;

  // Read without the lock, so kept off the lines that the lock guards.
  wheel_options options_;
  wheel_clock clock_;
};

}  // namespace tickwheel::detail

#include <tickwheel/detail/core/engine_inline.hpp>
