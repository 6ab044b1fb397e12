#pragma once

#include <tickwheel/detail/core/item_entry.hpp>
#include <tickwheel/detail/core/periodic.hpp>

#include <cstdint>
#include <optional>
#include <utility>

namespace tickwheel::detail {

/// The schedule of a `wheel_ticker`. The engine's lock guards it.
class ticker_entry final : public item_entry {
 public:
  ticker_entry() noexcept { periodic = true; }

  [[nodiscard]] duration period() const noexcept override { return interval; }

  [[nodiscard]] time_point deadline() const noexcept override {
    return on_wall_clock ? wall_.clock->steady_time_of(first_unsent(next_on_wall_))
                         : first_unsent(next_);
  }

  [[nodiscard]] wall_deadline* wall_part() noexcept override {
    wall_.when = first_unsent(next_on_wall_);
    return &wall_;
  }

  [[nodiscard]] std::optional<time_point> take_item(time_point now) noexcept override {
    const std::optional<duration> late =
        on_wall_clock ? take(next_on_wall_, wall_.clock->now()) : take(next_, now);
    if (!late) return std::nullopt;
    return later_by(now, -*late);
  }

  [[nodiscard]] time_point next_due() const noexcept {
    return on_wall_clock ? wall_.clock->steady_time_of(next_on_wall_) : next_;
  }

  void start_at(time_point first) noexcept {
    wall_clock::forget(wall_);
    on_wall_clock = false;
    next_ = first;
  }

  void start_at(wall_time first, wall_clock& clock) noexcept {
    on_wall_clock = true;
    wall_.clock = &clock;
    next_on_wall_ = first;
  }

  void copy_schedule(const ticker_entry& other) noexcept {
    other.on_wall_clock ? start_at(other.next_on_wall_, *other.wall_.clock) : start_at(other.next_);
    interval = other.interval;
    policy = other.policy;
    missed = other.missed;
    closed = other.closed;
  }

  duration interval{};
  missed_tick policy{};
  std::uint64_t missed = 0;

 private:
  /// The first tick from `due` on that no wait is on its way to.
  template <class Time>
  [[nodiscard]] Time first_unsent(Time due) const noexcept {
    const auto ahead = static_cast<duration::rep>(on_their_way);
    if (ahead == 0) return due;
    return interval > duration::max() / ahead ? Time::max() : later_by(due, ahead * interval);
  }

  /// Takes the tick at `due` if that time has come, and returns how late it is.
  template <class Time>
  std::optional<duration> take(Time& due, Time now) noexcept {
    if (due > now) return std::nullopt;
    const duration late = between(due, now);
    missed = static_cast<std::uint64_t>(late / interval);
    due = next_tick(due, now, interval, policy);
    return late;
  }

  time_point next_ = never;
  wall_time next_on_wall_;  // In place of `next_`, while `on_wall_clock`.
  wall_deadline wall_;
};

}  // namespace tickwheel::detail
