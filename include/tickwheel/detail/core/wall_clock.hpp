#pragma once

#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <atomic>
#include <utility>

namespace tickwheel::detail {

class timer_entry;
class wall_clock;

/// The part of an entry whose deadline is on the wall clock. The engine's lock guards it while the
/// entry is not idle.
struct wall_deadline : list_node {
  wall_time when;
  wall_clock* clock = nullptr;
  timer_entry* entry = nullptr;  ///< Null unless the clock is watching it.
};

/// Turns wall-clock deadlines into steady ones, and notices when the wall clock is stepped.
///
/// A step back is noticed when a deadline seems to have come, since that is checked against the
/// wall clock itself. A step forward, or a resume, is noticed by `check`, about once a second.
/// Every wall deadline is then out of date, and is filed again.
///
/// `now` and `steady_time_of` are safe from any thread. The engine's lock guards the rest.
class wall_clock : pinned {
 public:
  explicit wall_clock(const wheel_clock& steady) noexcept : steady_(steady) {}

  [[nodiscard]] wall_time now() const noexcept;

  /// Adds to what `now` returns. The machine's clock is never set.
  void step(duration by) noexcept;

  /// When the wall clock will show `when`, unless it is stepped.
  [[nodiscard]] time_point steady_time_of(wall_time when) const noexcept;

  /// The steady time of `deadline`, which is watched from now on. If that time has passed, so has
  /// the deadline.
  [[nodiscard]] time_point follow(wall_deadline& deadline, timer_entry& entry) noexcept;

  static void forget(wall_deadline& deadline) noexcept {
    if (std::exchange(deadline.entry, nullptr) != nullptr) deadline.unlink();
  }

  /// When `check` is next needed: never, unless a deadline is watched.
  [[nodiscard]] time_point next_check() const noexcept {
    if (!outdated_.empty()) return time_point::min();
    return watched_.empty() ? never : next_check_;
  }

  void check(time_point steady_now) noexcept;

  /// An entry that has to be filed again, or null.
  [[nodiscard]] timer_entry* next_outdated() noexcept;

 private:
  [[nodiscard]] duration measure_offset() const noexcept;

  const wheel_clock& steady_;
  std::atomic<duration> shift_{};  // From the machine's wall clock, or from virtual time.
  duration offset_{};  // Steady time less wall time. Only `check` lowers it, if watching.
  time_point next_check_ = never;
  list watched_;
  list outdated_;
};

}  // namespace tickwheel::detail
