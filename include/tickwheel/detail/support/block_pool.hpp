#pragma once

#include <tickwheel/detail/support/pinned.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace tickwheel::detail {

/// Blocks of one to four whole cache lines, for waits whose handlers bring no allocator.
/// Not thread-safe. Memory returns to the system when the pool is destroyed.
class block_pool : pinned {
 public:
  static constexpr std::size_t line = 64;
  static constexpr std::size_t most_lines = 4;

  /// The lines that `T` takes, or zero if it does not fit.
  template <class T>
  static constexpr std::uint8_t lines_for =
      sizeof(T) <= line * most_lines && alignof(T) <= line ? (sizeof(T) + line - 1) / line : 0;

  block_pool() = default;
  ~block_pool();

  [[nodiscard]] void* take(std::size_t lines) {
    link*& head = free_[lines - 1];
    if (head == nullptr) [[unlikely]] {
      grow(lines);
    }
    link* const block = head;
    head = block->next;
    return block;
  }

  void give_back(void* block, std::size_t lines) noexcept {
    free_[lines - 1] = new (block) link{free_[lines - 1]};
  }

 private:
  struct link {
    link* next;
  };

  void grow(std::size_t lines);

  std::array<link*, most_lines> free_{};
  link* slabs_ = nullptr;
  std::size_t slab_size_ = 4096;
};

}  // namespace tickwheel::detail
