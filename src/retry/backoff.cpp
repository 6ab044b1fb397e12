#include <tickwheel/backoff.hpp>

#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/require.hpp>

#include <algorithm>
#include <cmath>
#include <random>

namespace tickwheel {
namespace {

using std::chrono::nanoseconds;

double count_of(nanoseconds value) noexcept { return static_cast<double>(value.count()); }

std::uint64_t fresh_seed() {
  thread_local std::mt19937_64 seeds(std::random_device{}());
  // A forked worker inherits the generator.
  return seeds() ^ (detail::platform::process_id() * 0xd6e8'feb8'6659'fd93);
}

}  // namespace

backoff::backoff(const retry_policy& policy)
    : initial_(policy.initial),
      max_(policy.max),
      multiplier_(policy.multiplier),
      jitter_factor_(policy.jitter_factor),
      jitter_(policy.jitter),
      random_state_(policy.seed ? *policy.seed : fresh_seed()),
      previous_(policy.initial) {
  using detail::require;
  require(initial_.count() >= 0, "retry_policy::initial", initial_, "zero or more");
  if (max_ < initial_) {
    detail::reject("retry_policy::max", max_,
                   "at least retry_policy::initial, " + detail::describe(initial_));
  }
  require(multiplier_ >= 1 && std::isfinite(multiplier_), "retry_policy::multiplier", multiplier_,
          "finite, and at least 1");
  require(jitter_ <= jitter_mode::proportional, "retry_policy::jitter", static_cast<int>(jitter_),
          "one of the jitter_mode values");
  require(jitter_factor_ >= 0 && jitter_factor_ <= 1, "retry_policy::jitter_factor", jitter_factor_,
          "from 0 to 1");
}

nanoseconds backoff::capped(double count) const noexcept {
  return count >= count_of(max_) ? max_ : std::min(max_, nanoseconds(std::llround(count)));
}

nanoseconds backoff::base() const noexcept {
  return std::max(initial_, capped(count_of(initial_) * growth_));
}

// SplitMix64, so that a seed gives the same delays with every standard library.
nanoseconds backoff::draw(nanoseconds low, nanoseconds high) noexcept {
  std::uint64_t bits = random_state_ += 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ (bits >> 30U)) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ (bits >> 27U)) * 0x94d0'49bb'1331'11eb;
  bits ^= bits >> 31U;
  const auto width = static_cast<std::uint64_t>(std::max(high, low).count() - low.count());
  return low + nanoseconds(bits % (width + 1));
}

nanoseconds backoff::next() noexcept {
  const nanoseconds delay = base();
  // Any growth past 2^64 reaches every cap; going on would end in 0 * infinity.
  growth_ = std::min(growth_ * multiplier_, 0x1p64);
  switch (jitter_) {
    case jitter_mode::full:
      return draw(nanoseconds::zero(), delay);
    case jitter_mode::equal:
      return draw(delay - (delay / 2), delay);
    case jitter_mode::decorrelated:
      return previous_ = draw(initial_, capped(3 * count_of(previous_)));
    case jitter_mode::proportional:
      return draw(capped(count_of(delay) * (1 - jitter_factor_)),
                  capped(count_of(delay) * (1 + jitter_factor_)));
    case jitter_mode::none:
      break;
  }
  return delay;
}

void backoff::reset() noexcept {
  growth_ = 1;
  previous_ = initial_;
}

}  // namespace tickwheel
