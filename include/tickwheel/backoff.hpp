#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/retry_policy.hpp>

#include <chrono>
#include <cstdint>

namespace tickwheel {

/// The delays of a `retry_policy`, as an endless sequence. It needs no context or timer.
class backoff {
 public:
  /// Starts at the policy's initial delay.
  ///
  /// Throws `std::invalid_argument`, naming the field, for a policy out of range.
  explicit backoff(const retry_policy& policy);

  /// The next delay, with jitter.
  std::chrono::nanoseconds next() noexcept;

  /// What the next delay would be without jitter. Only `reset` makes it smaller.
  [[nodiscard]] std::chrono::nanoseconds base() const noexcept;

  /// Starts again from the initial delay, as after a success.
  void reset() noexcept;

 private:
  [[nodiscard]] std::chrono::nanoseconds capped(double count) const noexcept;
  std::chrono::nanoseconds draw(std::chrono::nanoseconds low,
                                std::chrono::nanoseconds high) noexcept;

  std::chrono::nanoseconds initial_;
  std::chrono::nanoseconds max_;
  double multiplier_;
  double jitter_factor_;
  jitter_mode jitter_;
  std::uint64_t random_state_;
  double growth_ = 1;
  std::chrono::nanoseconds previous_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
