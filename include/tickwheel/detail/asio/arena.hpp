#pragma once

// The service's own handlers have their memory set aside, so that queueing one cannot fail.

#include <tickwheel/detail/asio/run_queue.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// For the marker, and the tick's place in its strand. Only a few exist at a time. Thread-safe.
class arena : pinned {
 public:
  template <class T>
  struct allocator {
    using value_type = T;

    explicit allocator(arena& owner) noexcept : source(&owner) {}

    template <class U>
    allocator(const allocator<U>& other) noexcept : source(other.source) {}

    [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept {
      static_assert(sizeof(T) <= sizeof(block) && alignof(T) <= alignof(block));
      return static_cast<T*>(source->take());
    }

    void deallocate(T* pointer, std::size_t /*one*/) const noexcept { source->give_back(pointer); }

    friend bool operator==(const allocator&, const allocator&) = default;

    arena* source;
  };

 private:
  struct block {
    alignas(operation) std::array<std::byte, sizeof(operation) + (20 * sizeof(void*))> bytes;
  };

  static constexpr std::size_t capacity = 8;

  void* take() noexcept {
    std::uint64_t used = used_.load(std::memory_order_relaxed);
    while (!used_.compare_exchange_weak(used, used | (used + 1), std::memory_order_acquire)) {
    }
    return &blocks_.at(static_cast<std::size_t>(std::countr_one(used)));
  }

  void give_back(void* pointer) noexcept {
    const auto index = static_cast<block*>(pointer) - blocks_.data();
    used_.fetch_and(~(std::uint64_t{1} << index), std::memory_order_release);
  }

  std::atomic<std::uint64_t> used_{0};
  std::array<block, capacity> blocks_{};
};

}  // namespace tickwheel::detail
