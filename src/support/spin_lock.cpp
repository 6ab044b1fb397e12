#include <tickwheel/detail/support/spin_lock.hpp>

#include <tickwheel/detail/support/platform.hpp>

#include <chrono>
#include <thread>

namespace tickwheel::detail {
namespace {

constexpr std::chrono::microseconds nap(50);

}  // namespace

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
      std::this_thread::sleep_for(nap);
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
  // Without yielding: with more threads than cores, each yield would cost a whole time slice.
  const std::uint16_t starving = starving_.load(std::memory_order_relaxed);
  if (starving != 0) {
    const auto give_up = std::chrono::steady_clock::now() + (2 * nap);
    while (starving_.load(std::memory_order_relaxed) == starving &&
           !taken_.load(std::memory_order_relaxed) && std::chrono::steady_clock::now() < give_up) {
      platform::relax_cpu();
    }
  }
  lock();
}

}  // namespace tickwheel::detail
