#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/report/lateness_buckets.hpp>

#include <array>
#include <chrono>
#include <cstdint>

namespace tickwheel {

namespace detail {
struct counters;
}

/// How long after their deadlines the fired timers were delivered.
///
/// A deadline that had passed before its wait began counts as zero.
class lateness_histogram {
 public:
  /// How many were delivered.
  [[nodiscard]] std::uint64_t count() const noexcept;

  /// The total lateness, with each rounded up to a microsecond.
  [[nodiscard]] std::chrono::duration<double> sum() const noexcept;

  /// The worst lateness, or zero.
  [[nodiscard]] std::chrono::nanoseconds max() const noexcept { return max_; }

  /// A lateness that `percent` of the timers did not exceed; at most a quarter too high.
  ///
  /// Throws `std::invalid_argument` unless `percent` is from 0 to 100.
  [[nodiscard]] std::chrono::nanoseconds percentile(double percent) const;

  /// How many are known to be no later than `bound`. Exact at powers of two of a microsecond.
  [[nodiscard]] std::uint64_t count_within(clamped_duration bound) const noexcept;

  /// What was delivered since `earlier`, a snapshot of the same service. The result's `max` is at
  /// most a quarter too high, and exact if it is the worst ever.
  ///
  /// Throws `std::invalid_argument` if `earlier` holds anything that this one does not.
  [[nodiscard]] lateness_histogram operator-(const lateness_histogram& earlier) const;

 private:
  friend struct detail::counters;

  std::array<std::uint64_t, detail::lateness_buckets::count> buckets_{};
  std::uint64_t total_microseconds_ = 0;
  std::chrono::nanoseconds max_{};
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
