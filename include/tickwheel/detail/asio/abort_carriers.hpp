#pragma once

#include <tickwheel/detail/asio/run_queue.hpp>
#include <tickwheel/detail/core/wait_op.hpp>

#include <array>
#include <atomic>
#include <cstddef>

namespace tickwheel::detail {

/// Operations that stand in for cancelled waits in the context's queue.
///
/// Among many timers, writing to a wait is a cache miss that comes straight after the one on its
/// timer. These are in the cache, and the wait is fetched while they are queued.
class abort_carriers : pinned {
 public:
  /// Returns false if none is free. One thread at a time.
  [[nodiscard]] bool post(const run_queue& queue, wait_op& op) noexcept {
    carrier& next = carriers_[used_ % carriers_.size()];
    if (next.wait.load(std::memory_order_acquire) != nullptr) return false;
    ++used_;
    next.wait.store(&op, std::memory_order_relaxed);
    queue.post(next);
    return true;
  }

 private:
  struct carrier final : operation {
    carrier() noexcept : operation(this) {}

    void run(bool called) {
      wait_op& op = *wait.load(std::memory_order_relaxed);
      wait.store(nullptr, std::memory_order_release);
      op.result.store(called ? outcome::aborted : outcome::abandoned, std::memory_order_relaxed);
      op.complete();
    }

    std::atomic<wait_op*> wait{nullptr};
  };

  std::size_t used_ = 0;
  std::array<carrier, 512> carriers_;
};

}  // namespace tickwheel::detail
