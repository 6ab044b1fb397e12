#pragma once

#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>

namespace tickwheel::detail {

/// Blocks of one to sixteen units, of a quarter of a cache line, for waits whose handlers bring no
/// allocator. Not thread-safe.
///
/// Steady churn goes through a short list of the latest blocks to be freed, and never reaches the
/// slabs. That list shrinks with the number in use, since each block in it keeps a slab. Under
/// AddressSanitizer there is none, and a free block is poisoned.
class block_pool : pinned {
 public:
  using block = slab_store::cell;

  static constexpr std::size_t unit = 16;
  static constexpr std::size_t most_units = 16;

  /// The units that `T` takes, or zero if it does not fit.
  template <class T>
  static constexpr std::uint8_t units_for =
      sizeof(T) <= unit * most_units && alignof(T) <= unit ? (sizeof(T) + unit - 1) / unit : 0;

  explicit block_pool(memory_source& memory = memory_source::heap()) noexcept;

  [[nodiscard]] block take(std::size_t units) {
    link*& head = recent_[units - 1];
    if (head == nullptr) [[unlikely]] {
      return take_from_slab(units);
    }
    link* const first = head;
    head = first->next;
    --recent_count_;
    ++in_use_;
    return {first, first->slab};
  }

  void give_back(block spent, std::size_t units) noexcept {
    if (--in_use_ + few < recent_count_ || recent_count_ == most_recent_) [[unlikely]] {
      return give_to_slab(spent, units);
    }
    recent_[units - 1] = new (spent.memory) link{recent_[units - 1], spent.slab};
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

  block take_from_slab(std::size_t units);
  void give_to_slab(block spent, std::size_t units) noexcept;

  std::array<link*, most_units> recent_{};
  std::size_t recent_count_ = 0;
  std::size_t in_use_ = 0;
  std::size_t most_recent_;
  std::array<slab_store, most_units> slabs_;
};

}  // namespace tickwheel::detail
