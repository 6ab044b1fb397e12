#pragma once

#include <boost/assert.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>

namespace tickwheel::detail {

/// A lock that costs one atomic exchange, where a mutex needs two. Most sections are short, but one
/// that moves a batch of timers takes tens of microseconds; so a thread that finds it taken backs
/// off, then yields, then sleeps.
///
/// One that is not `enabled` keeps nobody out. In a build with assertions, it fails one if a thread
/// finds it taken.
class spin_lock {
 public:
  explicit spin_lock(bool enabled) noexcept : enabled_(enabled) {}

  void lock() noexcept {
    assert_alone();
    if (enabled_ && taken_.exchange(true, std::memory_order_acquire)) [[unlikely]] {
      contend();
    }
  }

  [[nodiscard]] bool try_lock() noexcept {
    assert_alone();
    return !enabled_ || !taken_.exchange(true, std::memory_order_acquire);
  }

  void unlock() noexcept { taken_.store(false, std::memory_order_release); }

  /// Unlocks and locks. A thread that has waited for long gets a turn in between.
  void let_others_in() noexcept;

 private:
  void contend() noexcept;

  // Every build's `unlock` clears the flag, so code with assertions may hand the lock to a library
  // without. It acquires no memory, so it hides no race from ThreadSanitizer.
  void assert_alone() noexcept {
#if !defined(BOOST_ASSERT_IS_VOID)
    const bool alone = enabled_ || !taken_.exchange(true, std::memory_order_relaxed);
    BOOST_ASSERT_MSG(alone,
                     "tickwheel: two threads are using a wheel that has "
                     "wheel_options::single_threaded. Post the call to the thread that runs its "
                     "context, or leave that option off.");
#endif
  }

  std::atomic<bool> taken_{false};
  bool enabled_;
  std::atomic<std::uint16_t> starving_{0};  // Threads that have stopped spinning.
};

using held_lock = std::unique_lock<spin_lock>;

}  // namespace tickwheel::detail
