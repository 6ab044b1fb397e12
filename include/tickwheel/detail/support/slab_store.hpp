#pragma once

#include <tickwheel/detail/support/heap_array.hpp>
#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tickwheel::detail {

/// Cells of one size, cut from slabs of up to 64 KiB. Not thread-safe.
///
/// Empty slabs go back to the system once less than a quarter of the store is in use, all but the
/// first half megabyte. Cells never move, so one that is in use keeps its slab.
///
/// The heap keeps a page of each block that it gets back, for its own records. So a large store
/// asks it for many slabs at once, an extent, and returns each slab's pages to the system itself.
class slab_store : pinned {
 public:
  struct cell {
    void* memory = nullptr;
    std::uint32_t slab = 0;
  };

  /// `size` is a multiple of `alignment`, and holds a pointer.
  slab_store(std::size_t size, std::size_t alignment,
             memory_source& memory = memory_source::heap()) noexcept
      : size_(size), alignment_(alignment), memory_(memory) {}
  ~slab_store();

  [[nodiscard]] cell take();

  /// Overwrites the cell's first pointer, and leaves the rest as it is.
  void give_back(cell spent) noexcept;

  /// Whether `wanted` is a cell that has been taken since its slab was last allocated, and so may
  /// be read. It may have been given back since.
  [[nodiscard]] bool has(cell wanted) const noexcept;

  /// Calls `visit(memory)` for each such cell.
  template <class Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t i = 0; i < count_; ++i) {
      const slab& each = *table_[i];
      for (std::size_t at = 0; at < each.carved; at += size_) visit(each.memory + at);
    }
  }

  /// What it has from the system.
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

 private:
  /// In one of the four lists, unless it is full.
  struct slab : list_node {
    std::byte* memory = nullptr;
    void* first_free = nullptr;
    std::size_t bytes = 0;
    std::size_t carved = 0;  // No cell from this offset on has been taken.
    std::uint32_t in_use = 0;
    std::uint32_t number = 0;
    slab* first_in_extent = nullptr;
    slab* next_in_extent = nullptr;
    std::uint32_t resident_in_extent = 0;  // Kept by the first.
    bool kept = false;                     // It never goes back.

    [[nodiscard]] bool full() const noexcept { return first_free == nullptr && carved == bytes; }
  };

  void add_slab();
  void add_extent();
  void add_vacancy();
  void release(slab& unused) noexcept;
  void free_extent(slab& first) noexcept;
  [[nodiscard]] std::size_t alignment_of_extent(std::size_t slabs) const noexcept;

  std::size_t size_;
  std::size_t alignment_;
  memory_source& memory_;
  std::size_t bytes_ = 0;
  std::size_t bytes_in_use_ = 0;
  list partial_;
  list empty_;
  list discarded_;  // With addresses, but no pages.
  list vacant_;     // Without memory.
  heap_array<std::unique_ptr<slab>> table_;
  std::uint32_t count_ = 0;
};

}  // namespace tickwheel::detail
