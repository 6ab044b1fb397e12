#pragma once

// What a timer with an `any_io_executor` points at, in place of holding a copy.

#include <tickwheel/detail/asio/executor_kinds.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace tickwheel::detail {

class binding_cache;
class engine;

/// An executor and its context's engine.
struct binding {
  engine* core;
  asio::any_io_executor executor;
};

/// One that its timers own together. The creator owns the first reference.
class counted_binding : public binding, pinned {
 public:
  counted_binding(engine& service, const asio::any_io_executor& ex, bool is_direct) noexcept
      : binding{&service, ex}, direct(is_direct) {}

  void add_reference() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }

  /// Returns whether that was the last reference. The caller then deletes the binding, after it has
  /// had the cache `forget` one that is `cached`.
  [[nodiscard]] bool drop_reference() noexcept {
    const bool sole_owner = !cached() && references_.load(std::memory_order_acquire) == 1;
    return sole_owner || references_.fetch_sub(1, std::memory_order_acq_rel) == 1;
  }

  /// True only while the cache exists.
  [[nodiscard]] bool cached() const noexcept { return cached_.load(std::memory_order_acquire); }

  const bool direct;  ///< Whether the executor `runs_directly_on` its context.

 private:
  friend class binding_cache;

  /// Fails once the last reference has gone.
  bool try_add_reference() noexcept {
    std::uint32_t count = references_.load(std::memory_order_relaxed);
    while (count != 0 &&
           !references_.compare_exchange_weak(count, count + 1, std::memory_order_relaxed)) {
    }
    return count != 0;
  }

  std::atomic<bool> cached_{false};
  std::atomic<std::uint32_t> references_{1};
};

/// The bindings that timers share: that of the context's own executor, and that of the strand on
/// which the latest timer was made. Thread-safe.
///
/// It owns no reference to the latter, so it keeps no strand alive. The binding knows that it is
/// cached, and whichever of the two lets go first tells the other under the lock.
class binding_cache : pinned {
 public:
  binding_cache(engine& core, const asio::execution_context& context) noexcept
      : context_(context), own_{&core, {}} {}
  ~binding_cache() { replace_latest(nullptr); }

  /// Null unless `ex` is the context's own executor.
  [[nodiscard]] const binding* find_own(const asio::any_io_executor& ex) {
    if (has_own_.load(std::memory_order_acquire)) return ex == own_.executor ? &own_ : nullptr;
    // A type that does not match costs a comparison of names.
    if (ex.target<io_strand>() != nullptr) return nullptr;
    const bool is_own = with_target<io_context_executor, pool_executor>(
        ex, [](const auto& target) { return target == context_of(target).get_executor(); });
    if (!is_own) return nullptr;
    const std::lock_guard held(mutex_);
    if (!own_.executor) own_.executor = ex;
    has_own_.store(true, std::memory_order_release);
    return &own_;
  }

  /// Returns a new reference to a binding of `ex`.
  [[nodiscard]] counted_binding* bind(const asio::any_io_executor& ex) {
    const auto* const strand = ex.target<io_strand>();
    if (strand == nullptr) {
      return new counted_binding(*own_.core, ex, runs_directly_on(context_, ex));
    }
    const std::lock_guard held(mutex_);
    if (latest_ != nullptr && *strand_ == *strand &&
        strand_->get_inner_executor() == strand->get_inner_executor() &&
        latest_->try_add_reference()) {
      return latest_;
    }
    replace_latest(new counted_binding(*own_.core, ex, true));
    strand_ = latest_->executor.target<io_strand>();
    latest_->cached_.store(true, std::memory_order_relaxed);
    return latest_;
  }

  void forget(const counted_binding& dying) noexcept {
    const std::lock_guard held(mutex_);
    if (latest_ == &dying) latest_ = nullptr;
  }

 private:
  using io_strand = asio::strand<io_context_executor>;

  void replace_latest(counted_binding* newest) noexcept {
    if (latest_ != nullptr) latest_->cached_.store(false, std::memory_order_release);
    latest_ = newest;
  }

  const asio::execution_context& context_;
  binding own_;
  std::atomic<bool> has_own_{false};
  spin_lock mutex_{true};
  counted_binding* latest_ = nullptr;
  const io_strand* strand_ = nullptr;  // Inside `latest_`.
};

}  // namespace tickwheel::detail
