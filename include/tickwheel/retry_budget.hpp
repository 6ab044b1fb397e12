#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel {

/// Stops the retries of all who share it while most of their attempts fail. This is gRPC's token
/// scheme.
///
/// It starts full. A failure takes one token and a success gives back `token_ratio`. Retries are
/// allowed while more than half of the tokens are left. First attempts are always allowed.
///
/// Thread safety: safe from any thread, even if a context's locking is off.
class retry_budget {
 public:
  /// `max_tokens` is rounded to three decimals, and `token_ratio` is cut off after three.
  ///
  /// Throws `std::invalid_argument` unless each is from 0.001 to 10^9.
  explicit retry_budget(double max_tokens = 100, double token_ratio = 0.1);

  /// Gives back `token_ratio`, up to `max_tokens`.
  void record_success() noexcept;

  /// Takes a token, and returns whether this failure may be retried.
  bool record_failure() noexcept;

  /// Whether more than half of the tokens are left.
  [[nodiscard]] bool allows_retry() const noexcept;

  /// How many tokens are left.
  [[nodiscard]] double tokens() const noexcept;

 private:
  std::int64_t add(std::int64_t amount) noexcept;

  std::int64_t max_;
  std::int64_t ratio_;
  std::atomic<std::int64_t> tokens_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
