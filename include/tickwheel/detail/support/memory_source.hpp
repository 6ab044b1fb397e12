#pragma once

#include <tickwheel/detail/support/pinned.hpp>

#include <cstddef>
#include <new>

namespace tickwheel::detail {

/// Where the wheel's slots and the pools' slabs come from: the heap, unless overridden.
class memory_source : pinned {
 public:
  [[nodiscard]] static memory_source& heap() noexcept;

  [[nodiscard]] virtual void* allocate(std::size_t bytes, std::size_t alignment) {
    return ::operator new(bytes, std::align_val_t{alignment});
  }

  virtual void deallocate(void* block, std::size_t /*bytes*/, std::size_t alignment) noexcept {
    ::operator delete(block, std::align_val_t{alignment});
  }

 protected:
  memory_source() = default;
  ~memory_source() = default;
};

inline memory_source& memory_source::heap() noexcept {
  struct plain final : memory_source {};
  static plain instance;
  return instance;
}

}  // namespace tickwheel::detail
