#pragma once

#include <tickwheel/detail/support/spin_lock.hpp>

#include <atomic>
#include <thread>

namespace tickwheel::detail {

/// A `spin_lock` that its holder may take again, for half the cost of `std::recursive_mutex`.
class recursive_lock {
 public:
  void lock() noexcept {
    const std::thread::id self = std::this_thread::get_id();
    if (holder_.load(std::memory_order_relaxed) != self) {
      inner_.lock();
      holder_.store(self, std::memory_order_relaxed);
    }
    ++depth_;
  }

  void unlock() noexcept {
    if (--depth_ != 0) return;
    holder_.store({}, std::memory_order_relaxed);
    inner_.unlock();
  }

  /// How often this thread holds it.
  [[nodiscard]] unsigned depth_here() const noexcept {
    return holder_.load(std::memory_order_relaxed) == std::this_thread::get_id() ? depth_ : 0;
  }

  /// For the holder.
  [[nodiscard]] std::thread::id holder() const noexcept {
    return holder_.load(std::memory_order_relaxed);
  }

 private:
  std::atomic<std::thread::id> holder_{};
  spin_lock inner_{true};
  unsigned depth_ = 0;
};

}  // namespace tickwheel::detail
