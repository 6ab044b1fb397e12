#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace tickwheel::detail {

/// Blocks of one to four whole cache lines, for waits whose handlers bring no allocator.
/// Not thread-safe.
///
/// Steady churn goes through a short list of the latest blocks to be freed, and never reaches the
/// slabs. That list shrinks with the number in use, since each block in it keeps a slab. Under
/// AddressSanitizer there is none, and a free block is poisoned.
class block_pool : pinned {
 public:
  using block = slab_store::cell;

  static constexpr std::size_t line = 64;
  static constexpr std::size_t most_lines = 4;

  /// The lines that `T` takes, or zero if it does not fit.
  template <class T>
  static constexpr std::uint8_t lines_for =
      sizeof(T) <= line * most_lines && alignof(T) <= line ? (sizeof(T) + line - 1) / line : 0;

  explicit block_pool(memory_source& memory = memory_source::heap()) noexcept;

  [[nodiscard]] block take(std::size_t lines) {
    link*& head = recent_[lines - 1];
    if (head == nullptr) [[unlikely]] {
      return take_from_slab(lines);
    }
    link* const first = head;
    head = first->next;
    --recent_count_;
    ++in_use_;
    return {first, first->slab};
  }

  void give_back(block spent, std::size_t lines) noexcept {
    if (--in_use_ + few < recent_count_ || recent_count_ == most_recent_) [[unlikely]] {
      return give_to_slab(spent, lines);
    }
    recent_[lines - 1] = new (spent.memory) link{recent_[lines - 1], spent.slab};
    ++recent_count_;
  }

  /// What it has from the system.
  [[nodiscard]] std::size_t bytes() const noexcept;

 private:
  static constexpr std::size_t few = 16;

  struct link {
    link* next;
    std::uint32_t slab;
  };

  block take_from_slab(std::size_t lines);
  void give_to_slab(block spent, std::size_t lines) noexcept;

  std::array<link*, most_lines> recent_{};
  std::size_t recent_count_ = 0;
  std::size_t in_use_ = 0;
  std::size_t most_recent_;
  std::array<slab_store, most_lines> slabs_;
};

}  // namespace tickwheel::detail
