#pragma once

// What a timer with an `any_io_executor` points at, in place of holding a copy.

#include <tickwheel/detail/asio/bare_context.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <atomic>
#include <cstddef>
#include <mutex>

namespace tickwheel::detail {

class binding_cache;
class driver;
class engine;

/// An executor and its context's service.
struct binding {
  engine* core;
  driver* home;
  const asio::any_io_executor* executor;
};

/// Owns a copy of its executor. The creator owns the first reference.
class counted_binding : public binding, pinned {
 public:
  counted_binding(const binding& service, asio::any_io_executor ex) noexcept
      : binding{service.core, service.home, &copy_}, copy_(std::move(ex)) {}

  void add_reference() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept;

 private:
  friend class binding_cache;

  ~counted_binding() = default;

  /// Fails once the last reference has gone.
  bool try_add_reference() noexcept {
    std::size_t count = references_.load(std::memory_order_relaxed);
    while (count != 0 &&
           !references_.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
    }
    return count != 0;
  }

  asio::any_io_executor copy_;
  std::atomic<std::size_t> references_{1};
  std::atomic<binding_cache*> cached_in_{nullptr};
};

/// Lets timers that are made on one strand, one after another, share a binding. Thread-safe.
///
/// It owns no reference, so it keeps no strand alive. It and the binding point at each other, and
/// whichever lets go first clears both pointers under the lock.
class binding_cache : pinned {
 public:
  binding_cache() = default;
  ~binding_cache() { replace_latest(nullptr); }

  /// Returns a new reference to a binding of `ex`, which holds `strand`.
  [[nodiscard]] counted_binding* bind(const binding& service, const asio::any_io_executor& ex,
                                      const io_strand& strand) {
    const std::lock_guard held(mutex_);
    if (latest_ != nullptr && *strand_ == strand &&
        strand_->get_inner_executor() == strand.get_inner_executor() &&
        latest_->try_add_reference()) {
      return latest_;
    }
    replace_latest(new counted_binding(service, ex));
    strand_ = latest_->executor->target<io_strand>();
    latest_->cached_in_.store(this, std::memory_order_relaxed);
    return latest_;
  }

  void forget(const counted_binding& dying) noexcept {
    const std::lock_guard held(mutex_);
    if (latest_ == &dying) latest_ = nullptr;
  }

 private:
  void replace_latest(counted_binding* newest) noexcept {
    if (latest_ != nullptr) latest_->cached_in_.store(nullptr, std::memory_order_release);
    latest_ = newest;
  }

  spin_lock mutex_{true};
  counted_binding* latest_ = nullptr;
  const io_strand* strand_ = nullptr;  // Inside `latest_`.
};

inline void counted_binding::release() noexcept {
  const bool sole_owner = cached_in_.load(std::memory_order_acquire) == nullptr &&
                          references_.load(std::memory_order_acquire) == 1;
  if (!sole_owner && references_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  if (binding_cache* const cache = cached_in_.load(std::memory_order_acquire)) cache->forget(*this);
  delete this;
}

}  // namespace tickwheel::detail
