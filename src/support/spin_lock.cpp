#include <tickwheel/detail/support/spin_lock.hpp>

#include <tickwheel/detail/support/platform.hpp>

#include <chrono>
#include <thread>

namespace tickwheel::detail {

void spin_lock::contend() noexcept {
  constexpr unsigned spins = 7;
  constexpr unsigned yields = 32;
  for (unsigned attempt = 0;; attempt += attempt < spins + yields ? 1 : 0) {
    if (attempt == spins) starving_.fetch_add(1, std::memory_order_relaxed);
    if (attempt < spins) {
      // Each look steals the holder's cache line, so look less and less often.
      for (unsigned i = 0; i < 8U << attempt; ++i) platform::relax_cpu();
    } else if (attempt < spins + yields) {
      std::this_thread::yield();
    } else {
      // Only sleeping lets a holder of lower real-time priority run.
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
    if (!taken_.load(std::memory_order_relaxed) &&
        !taken_.exchange(true, std::memory_order_acquire)) {
      if (attempt >= spins) starving_.fetch_sub(1, std::memory_order_relaxed);
      return;
    }
  }
}

void spin_lock::let_others_in() noexcept {
  unlock();
  for (int i = 0; i < 16 && starving_.load(std::memory_order_relaxed) != 0; ++i) {
    std::this_thread::yield();
  }
  lock();
}

}  // namespace tickwheel::detail
