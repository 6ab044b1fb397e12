#pragma once

#include <tickwheel/detail/core/timer_entry.hpp>
#include <tickwheel/detail/report/origin_table.hpp>
#include <tickwheel/detail/support/spin_lock.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel::detail {

/// A timer and its one wait in a single reference-counted object, for the tools that have no
/// completion handler to wait with: limits, watches and tasks.
///
/// From `engine::enroll` to `engine::withdraw` it is a pending wait and the engine owns a
/// reference. Withdrawing delivers nothing, which is what makes an unneeded timeout cheap.
class alarm : public dynamic_entry {
 public:
  /// The deadline has come, and so have all others up to `passed`. The alarm stays enrolled, and
  /// rings again only once it has been set. Called on a thread of the context with
  /// the lock held, and may release it. If it throws, it is called again.
  virtual void ring(held_lock& held, time_point passed) = 0;

  /// Where it came from. Called with the lock held.
  [[nodiscard]] virtual origin_id source(origin_table& origins) const noexcept = 0;

  /// The context is shutting down, and has withdrawn the alarm. May release the lock.
  virtual void abandon(held_lock& /*held*/) noexcept {}

  [[nodiscard]] bool enrolled() const noexcept {
    const entry_state now = state();
    return now != entry_state::idle && now != entry_state::staged;
  }

  /// See `engine::set_background`.
  [[nodiscard]] bool background() const noexcept { return background_; }

  [[nodiscard]] std::uint32_t references() const noexcept {
    return references_.load(std::memory_order_acquire);
  }

  /// These take no atomic operation, and are for while no other thread can reach it.
  void add_reference_unshared() noexcept {
    references_.store(references() + 1, std::memory_order_relaxed);
  }
  void drop_reference_unshared() noexcept {
    BOOST_ASSERT(references() > 1);
    references_.store(references() - 1, std::memory_order_relaxed);
  }

  friend void intrusive_ptr_add_ref(alarm* self) noexcept {
    self->references_.fetch_add(1, std::memory_order_relaxed);
  }

  friend void intrusive_ptr_release(alarm* self) noexcept {
    if (self->references() == 1 || self->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      self->destroy();
    }
  }

 protected:
  /// The creator owns the first reference.
  alarm() noexcept : dynamic_entry(entry_kind::alarm) {}
  ~alarm() = default;

  /// The last reference is gone. Never called with the lock held.
  virtual void destroy() noexcept = 0;

 private:
  friend class engine;

  std::atomic<std::uint32_t> references_{1};
  bool background_ = false;
};

}  // namespace tickwheel::detail
