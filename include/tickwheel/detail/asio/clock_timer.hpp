#pragma once

// What differs between a timer on the steady clock and one on the wall clock.

#include <tickwheel/clamped_time_point.hpp>
#include <tickwheel/clamped_wall_time.hpp>
#include <tickwheel/detail/asio/timer_base.hpp>

#include <chrono>

namespace tickwheel::detail {

template <class Clock>
concept is_wall_clock = std::same_as<Clock, std::chrono::system_clock>;

template <class Clock>
concept timer_clock = is_wall_clock<Clock> || std::same_as<Clock, std::chrono::steady_clock>;

template <timer_clock Clock>
using clamped_time =
    std::conditional_t<is_wall_clock<Clock>, clamped_wall_time, clamped_time_point>;

template <timer_clock Clock, io_executor Executor>
struct clock_timer : timer_base<timer_entry, Executor> {
  using timer_base<timer_entry, Executor>::timer_base;

  [[nodiscard]] time_point when() const noexcept { return this->entry.expiry; }
  [[nodiscard]] time_point expiry() const noexcept { return when(); }
};

template <io_executor Executor>
struct clock_timer<std::chrono::system_clock, Executor> : timer_base<wall_entry, Executor> {
  using clock = std::chrono::system_clock;
  using base = timer_base<wall_entry, Executor>;

  explicit clock_timer(const auto& ex) : base(ex) { this->entry.wall.clock = &this->core().wall(); }

  [[nodiscard]] wall_time now() const noexcept { return this->core().wall().now(); }
  [[nodiscard]] wall_time when() const noexcept { return this->entry.wall.when; }

  [[nodiscard]] clock::time_point expiry() const noexcept {
    return when() == wall_time::max() ? clock::time_point::max()
                                      : std::chrono::ceil<clock::duration>(when());
  }

  std::size_t reset(wall_time expiry) noexcept {
    const std::size_t cancelled = this->cancel();
    this->retire();
    this->entry.wall.when = expiry;
    return cancelled;
  }

  template <class OtherExecutor>
  void take_waits(clock_timer<clock, OtherExecutor>& other) noexcept {
    this->entry.wall.clock = other.entry.wall.clock;
    this->entry.wall.when = other.when();
    base::take_waits(other);
    other.entry.wall.when = {};
  }
};

}  // namespace tickwheel::detail
