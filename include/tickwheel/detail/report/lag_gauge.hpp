#pragma once

#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <optional>

namespace tickwheel::detail {

/// What a `lag_monitor` has measured. One writer at a time, any reader.
class lag_gauge : public list_node {
 public:
  /// `worst` is the lag of the latest probes, and `due` the time of the next.
  void publish(duration worst, time_point due) noexcept {
    worst_ = worst;
    due_ = due;
  }

  /// A probe that is overdue counts too. Whichever of the two stores above it sees, it misses none.
  [[nodiscard]] duration at(time_point now) const noexcept {
    const duration overdue = between(due_, now);
    return std::max(overdue, worst_.load());
  }

 private:
  std::atomic<duration> worst_{};
  std::atomic<time_point> due_{never};
};

/// The gauges of one service. It has a lock of its own, since any thread may ask for statistics
/// even when the engine's is off.
class lag_gauges {
 public:
  void add(lag_gauge& gauge) noexcept;
  void remove(const lag_gauge& gauge) noexcept;

  /// Nothing if there is no gauge.
  [[nodiscard]] std::optional<duration> worst_at(time_point now) const noexcept;

 private:
  mutable std::mutex mutex_;
  list gauges_;
};

}  // namespace tickwheel::detail
