#pragma once

#include <tickwheel/detail/support/pinned.hpp>

#include <atomic>
#include <mutex>

namespace tickwheel::detail {

/// The handler that an operation installs in a cancellation slot.
///
/// Either may end first, since Asio never clears a slot on completion and a user may clear it at
/// any time. So each points at the other, and whichever ends first cuts the link under `Mutex`.
///
/// `Target` has a member `link`, and `cancel_requested(std::unique_lock<Mutex>&, type)`.
template <class Target, class Mutex>
class slot_link : pinned {
 public:
  slot_link(Target& target, Mutex& mutex) noexcept : target_(&target), mutex_(mutex) {
    target.link = this;
  }

  ~slot_link() {
    if (target_.load(std::memory_order_acquire) == nullptr) return;
    const std::lock_guard held(mutex_);
    if (Target* target = target_.load(std::memory_order_relaxed)) target->link = nullptr;
  }

  template <class CancellationType>
  void operator()(CancellationType type) {
    if (target_.load(std::memory_order_acquire) == nullptr) return;
    std::unique_lock held(mutex_);
    if (Target* target = target_.load(std::memory_order_relaxed)) {
      target->cancel_requested(held, type);
    }
  }

  /// The caller holds the mutex.
  static void cut(Target& target) noexcept {
    if (target.link == nullptr) return;
    target.link->target_.store(nullptr, std::memory_order_release);
    target.link = nullptr;
  }

 private:
  std::atomic<Target*> target_;
  Mutex& mutex_;
};

}  // namespace tickwheel::detail
