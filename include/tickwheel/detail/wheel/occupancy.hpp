#pragma once

#include <tickwheel/detail/support/heap_array.hpp>

#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// A bitmap with a summary of its non-zero words, so that a search skips 4,096 bits at a step.
class occupancy {
 public:
  occupancy() = default;

  explicit occupancy(std::size_t bits, memory_source& memory = memory_source::heap())
      : words_(make_heap_array<std::uint64_t>((bits / 64) + 1, memory)),
        summary_(make_heap_array<std::uint64_t>((bits / 4096) + 1, memory)) {}

  void set(std::size_t bit) noexcept {
    words_[bit / 64] |= mask(bit);
    summary_[bit / 4096] |= mask(bit / 64);
  }

  void clear(std::size_t bit) noexcept {
    words_[bit / 64] &= ~mask(bit);
    if (words_[bit / 64] == 0) summary_[bit / 4096] &= ~mask(bit / 64);
  }

  /// The first set bit in `[from, to)`, or `to`.
  [[nodiscard]] std::size_t find(std::size_t from, std::size_t to) const noexcept;

 private:
  static constexpr std::uint64_t mask(std::size_t bit) noexcept {
    return std::uint64_t{1} << (bit % 64);
  }

  heap_array<std::uint64_t> words_;
  heap_array<std::uint64_t> summary_;
};

}  // namespace tickwheel::detail
