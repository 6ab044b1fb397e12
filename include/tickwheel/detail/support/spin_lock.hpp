#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

namespace tickwheel::detail {

/// A lock that costs one atomic exchange, where a mutex needs two. Most sections are short, but one
/// that moves a batch of timers takes tens of microseconds; so a thread that finds it taken backs
/// off, then yields, then sleeps.
class spin_lock {
 public:
  explicit spin_lock(bool enabled) noexcept : enabled_(enabled) {}

  void lock() noexcept {
    if (enabled_ && taken_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      contend();
    }
  }

  [[nodiscard]] bool try_lock() noexcept {
    return !enabled_ || !taken_.exchange(true, std::memory_order_acquire);
  }

  void unlock() noexcept { taken_.store(false, std::memory_order_release); }

  /// Unlocks and locks. A thread that has waited for long gets a turn in between.
  void let_others_in() noexcept;

 private:
  void contend() noexcept;

  std::atomic<bool> taken_{false};
  bool enabled_;
  std::atomic<std::uint16_t> starving_{0};  // Threads that have stopped spinning.
};

using held_lock = std::unique_lock<spin_lock>;

}  // namespace tickwheel::detail
