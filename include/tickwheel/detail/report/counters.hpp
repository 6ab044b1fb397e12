#pragma once

#include <tickwheel/detail/report/lateness_buckets.hpp>
#include <tickwheel/wheel_stats.hpp>

#include <boost/assert.hpp>

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>

namespace tickwheel::detail {

/// One writer at a time, any reader. Costs what a plain integer costs.
class counter {
 public:
  [[nodiscard]] std::uint64_t get() const noexcept {
    return value_.load(std::memory_order_relaxed);
  }
  void set(std::uint64_t value) noexcept { value_.store(value, std::memory_order_relaxed); }
  void add(std::uint64_t amount = 1) noexcept { set(get() + amount); }
  void raise_to(std::uint64_t value) noexcept {
    if (value > get()) set(value);
  }

 private:
  std::atomic<std::uint64_t> value_{0};
};

/// The live side of `wheel_stats`.
struct counters {
  counter pending, peak, cancelled, refused, wakeups, rearms, cascade_moves;
  counter worst_nanoseconds, total_microseconds;
  std::array<counter, lateness_buckets::count> lateness;

  void count_punctual() noexcept { lateness[0].add(); }

  void count_late(std::chrono::nanoseconds late) noexcept {
    BOOST_ASSERT(late.count() > 0);
    const auto nanoseconds = static_cast<std::uint64_t>(late.count());
    const std::uint64_t microseconds = ((nanoseconds - 1) / 1000) + 1;
    lateness[lateness_buckets::index(microseconds)].add();
    total_microseconds.add(microseconds);
    worst_nanoseconds.raise_to(nanoseconds);
  }

  [[nodiscard]] wheel_stats snapshot() const noexcept;
};

}  // namespace tickwheel::detail
