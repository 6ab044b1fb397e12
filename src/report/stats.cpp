#include <tickwheel/detail/report/counters.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <stdexcept>

namespace tickwheel {
namespace {

std::chrono::nanoseconds upper_bound(std::size_t bucket) noexcept {
  if (bucket + 1 == detail::lateness_buckets::count) return std::chrono::nanoseconds::max();
  return std::chrono::microseconds(detail::lateness_buckets::upper_bound(bucket));
}

}  // namespace

wheel_stats detail::counters::snapshot() const noexcept {
  wheel_stats result;
  result.pending = pending.get();
  result.peak = peak.get();
  result.cancelled = cancelled.get();
  result.refused = refused.get();
  result.wakeups = wakeups.get();
  result.rearms = rearms.get();
  result.cascade_moves = cascade_moves.get();
  std::transform(lateness.begin(), lateness.end(), result.lateness.buckets_.begin(),
                 [](const counter& each) { return each.get(); });
  result.lateness.total_microseconds_ = total_microseconds.get();
  result.lateness.max_ = std::chrono::nanoseconds(worst_nanoseconds.get());
  result.fired = result.lateness.count();
  return result;
}

std::uint64_t lateness_histogram::count() const noexcept {
  return std::accumulate(buckets_.begin(), buckets_.end(), std::uint64_t{0});
}

std::chrono::duration<double> lateness_histogram::sum() const noexcept {
  return std::chrono::duration<double, std::micro>(total_microseconds_);
}

std::chrono::nanoseconds lateness_histogram::percentile(double percent) const {
  detail::require(percent >= 0 && percent <= 100, "the percentile", percent, "from 0 to 100");
  const double rank = std::max(1.0, std::ceil(static_cast<double>(count()) * percent / 100));
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (static_cast<double>(seen) >= rank) return std::min(upper_bound(bucket), max_);
  }
  return max_;
}

std::uint64_t lateness_histogram::count_within(clamped_duration bound) const noexcept {
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    if (std::min(upper_bound(bucket), max_) <= bound) seen += buckets_[bucket];
  }
  return seen;
}

lateness_histogram lateness_histogram::operator-(const lateness_histogram& earlier) const {
  if (total_microseconds_ < earlier.total_microseconds_ ||
      !std::equal(buckets_.begin(), buckets_.end(), earlier.buckets_.begin(),
                  std::greater_equal<>())) {
    throw std::invalid_argument(
        "tickwheel: the lateness to subtract must be an earlier snapshot of the same service");
  }
  lateness_histogram window;
  window.total_microseconds_ = total_microseconds_ - earlier.total_microseconds_;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    window.buckets_[bucket] = buckets_[bucket] - earlier.buckets_[bucket];
    // The first bucket also holds those that were not late at all.
    if (window.buckets_[bucket] != 0 && (bucket != 0 || window.total_microseconds_ != 0)) {
      window.max_ = std::min(upper_bound(bucket), max_);
    }
  }
  return window;
}

}  // namespace tickwheel
