#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>

namespace tickwheel::detail {

/// Tells from the lengths of the loop's latest passes how long timer work may go on before it
/// yields, and what counts as a stall. It reads no clock.
class load_meter {
 public:
  static constexpr duration shortest_slice = std::chrono::microseconds(256);

  /// The time that one pass of the loop spent on other work than the wheel's.
  void note_pass(duration length) noexcept {
    before_ = latest_;
    // A stall must not make the next one look ordinary.
    latest_ = std::clamp(length, duration::zero(), std::max(stall_threshold(), first_guess));
    recent_[passes_++ % recent_.size()] = std::min(latest_, longest_ordinary_pass);
  }

  /// Several threads run the loop. That is forgotten after 256 passes.
  void note_shared() noexcept { shared_until_ = passes_ + 256; }

  /// It takes two long passes to call a loop busy: one may be a stall, or noise. On one thread they
  /// are the last two. With more, the queue is often short for a moment, so any two recent ones do.
  [[nodiscard]] duration pass() const noexcept {
    if (passes_ >= shared_until_) return std::min(latest_, before_);
    duration longest{};
    duration second{};
    for (const duration each : recent_) {
      second = std::max(second, std::min(each, longest));
      longest = std::max(longest, each);
    }
    return second;
  }

  /// A slice grows with the square of a pass, up to 32 passes. So the few microseconds of a lone
  /// socket leave it short, and from a millisecond on, timers may have 97% of the loop.
  [[nodiscard]] duration slice() const noexcept {
    constexpr duration knee = std::chrono::microseconds(32);
    return shortest_slice + (std::min(pass(), 32 * knee) * pass().count() / knee.count());
  }

  /// To be kept waiting for longer than this is a stall. From 5 to 205 ms.
  [[nodiscard]] duration stall_threshold() const noexcept {
    return std::chrono::milliseconds(5) + (4 * std::ranges::max(recent_));
  }

 private:
  static constexpr duration first_guess = std::chrono::milliseconds(20);
  static constexpr duration longest_ordinary_pass = std::chrono::milliseconds(50);

  duration latest_{};
  duration before_{};
  std::size_t passes_ = 0;
  std::size_t shared_until_ = 0;
  std::array<duration, 8> recent_{};
};

}  // namespace tickwheel::detail
