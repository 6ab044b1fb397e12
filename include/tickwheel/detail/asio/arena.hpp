#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

// The service's own handlers have their memory set aside, so that queueing one cannot fail: a
// destructor that cancels a wait has no way to report it.

// The words that Asio puts in front of a queued function. They are not public, so each use is
// checked by `operation_memory::as`: an Asio that needs more fails to compile.

#if defined(BOOST_ASIO_ENABLE_HANDLER_TRACKING) || defined(BOOST_ASIO_CUSTOM_HANDLER_TRACKING)
inline constexpr std::size_t strand_header = 3 + (sizeof(std::uint64_t) / sizeof(void*));
#else
inline constexpr std::size_t strand_header = 3;
#endif

// On Windows, what is queued on an `io_context` also holds an `OVERLAPPED`.
#if defined(BOOST_ASIO_HAS_IOCP)
inline constexpr std::size_t context_header = strand_header + (sizeof(OVERLAPPED) / sizeof(void*));
#else
inline constexpr std::size_t context_header = strand_header;
#endif

/// Room for a queued Asio operation whose function and allocator take `Words` pointers.
template <std::size_t Words, std::size_t Header = context_header>
class operation_memory {
 public:
  template <class T>
  [[nodiscard]] T* as() noexcept {
    static_assert(sizeof(T) <= sizeof(words_) && alignof(T) <= alignof(void*),
                  "this Asio's operations are larger than tickwheel has room for");
    void* const memory = this;
    return static_cast<T*>(memory);
  }

 private:
  std::array<void*, Header + Words> words_;
};

/// Always returns the same memory.
template <class T, class Memory>
struct fixed_allocator {
  using value_type = T;

  explicit fixed_allocator(Memory& room) noexcept : memory(&room) {}

  template <class U>
  fixed_allocator(const fixed_allocator<U, Memory>& other) noexcept : memory(other.memory) {}

  [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept { return memory->template as<T>(); }
  void deallocate(T* /*pointer*/, std::size_t /*one*/) const noexcept {}

  friend bool operator==(const fixed_allocator&, const fixed_allocator&) = default;

  Memory* memory;
};

/// For the tick's chain: its wait, its place in the strand, and the strand's turns. Thread-safe.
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
    alignas(std::max_align_t) std::array<std::byte, 256> bytes;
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
