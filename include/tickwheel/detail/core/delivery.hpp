#pragma once

#include <tickwheel/detail/core/catch_up.hpp>
#include <tickwheel/detail/core/load_meter.hpp>
#include <tickwheel/detail/core/time_slice.hpp>
#include <tickwheel/detail/core/timer_entry.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <cstddef>
#include <thread>

namespace tickwheel::detail {

class engine;

/// Takes what is due out of the wheel and delivers it, sharing the loop with I/O by time.
///
/// The engine's lock guards it. It follows the engine's locking rules.
class delivery : pinned {
 public:
  delivery(engine& owner, bool is_virtual) noexcept
      : core_(owner), slice_(is_virtual), catch_up_(is_virtual) {}

  /// The system timer has completed, or a tick was posted. The caller runs `tick`, and after it
  /// `drain` if this returns true: each further handler would cost a pass of the loop.
  [[nodiscard]] bool wake(bool time_came) noexcept;

  /// Looks at the wheel, and sets the system timer. Runs no handler.
  void tick();

  /// Delivers a batch of plain callbacks, or one other wait, while the round's slice lasts.
  void drain(held_lock held);

  /// Queued before a round's first upcall, if it has one, and so ahead of whatever its handlers
  /// post. On a free thread it runs at once, and starts a round to help. Otherwise it times the
  /// rest of the loop.
  void probe();

  /// Reads the clock for a ringing alarm, and notices a stall that has only just ended.
  time_point now(const held_lock& /*held*/) noexcept {
    read_clock();
    return worked_until_;
  }

  /// Counts the work of a ringing alarm against the slice, and lets other threads have the lock.
  /// Returns whether there is time for more.
  bool spend(held_lock& held, std::size_t steps) noexcept;

  /// Whether no stall can be hiding I/O that was ready by `deadline`.
  [[nodiscard]] bool io_seen(const held_lock& held, time_point deadline) const noexcept;

  /// Has a ringing alarm ring again once I/O has caught up with the latest stall.
  void await_io(const held_lock& held, timer_entry& entry) noexcept;

  /// For a tool that does a round of its own work on its executor.
  [[nodiscard]] duration slice_length(const held_lock& /*held*/) const noexcept {
    return load_.slice();
  }

  /// The longest that the loop keeps a timer waiting, short of a stall.
  [[nodiscard]] duration usual_delay(const held_lock& /*held*/) const noexcept {
    return load_.stall_threshold();
  }

 private:
  enum class step : std::uint8_t { go_on, end_drain, end_round };

  duration watch_for_stall(time_point now, time_point wanted_at) noexcept;
  void begin_slice(time_point now, bool after_full_pass) noexcept;
  void read_clock() noexcept;
  void spend(std::size_t steps) noexcept;
  void collect(std::size_t budget) noexcept;
  bool await_backlog(held_lock& held) noexcept;
  step refill(held_lock& held) noexcept;
  step deliver(held_lock& held, timer_entry& entry, bool& first);
  [[nodiscard]] bool work_left() const noexcept;
  void post_round(held_lock& held);

  engine& core_;
  time_slice slice_;
  load_meter load_;
  catch_up catch_up_;
  tick_t horizon_ = 0;           // What is due by this tick is the round's to deliver.
  time_point worked_until_;      // The latest reading of the clock in a slice.
  std::size_t drains_used_ = 0;  // By this round, for deliveries that share theirs with no other.
  std::size_t backlog_upcalls_ = 0;  // In progress, for entries that have a backlog.
  std::thread::id latest_thread_;
  bool wheel_behind_ = false;
  bool probe_times_pass_ = false;
};

}  // namespace tickwheel::detail
