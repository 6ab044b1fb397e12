#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// What a hash table knows about seven neighbouring places without reading their entries: a byte
/// for each, its tag. A tag is zero for a free place, and otherwise has its top bit set and seven
/// bits of the entry's hash. All are compared at once, as one word.
class tag_group {
 public:
  static constexpr std::size_t size = 7;

  /// A set of places: the top bit of a byte for each.
  using places = std::uint64_t;

  static std::size_t first_of(places set) noexcept {
    return static_cast<std::size_t>(std::countr_zero(set)) / 8;
  }

  [[nodiscard]] places used() const noexcept { return word_ & top_bits; }
  [[nodiscard]] places unused() const noexcept { return ~word_ & top_bits; }

  /// The places whose entries may have that hash.
  [[nodiscard]] places matching(std::uint32_t hash) const noexcept {
    const std::uint64_t differences = word_ ^ (tag_of(hash) * low_bits);
    return (differences - low_bits) & ~differences & top_bits;
  }

  void fill(std::size_t place, std::uint32_t hash) noexcept {
    word_ |= tag_of(hash) << (8 * place);
  }
  void vacate(std::size_t place) noexcept { word_ &= ~(std::uint64_t{0xff} << (8 * place)); }

  /// Whether some entry found this group full, and lies further on. The eighth byte counts them.
  /// Once it reaches 255 the true count is lost, so it stays there.
  [[nodiscard]] bool overflowed() const noexcept { return word_ >= one_overflow; }

  void add_overflow() noexcept {
    if (word_ < 0xff * one_overflow) word_ += one_overflow;
  }

  void remove_overflow() noexcept {
    if (word_ < 0xff * one_overflow) word_ -= one_overflow;
  }

 private:
  static constexpr std::uint64_t low_bits = 0x01'0101'0101'0101;
  static constexpr std::uint64_t top_bits = low_bits << 7U;
  static constexpr std::uint64_t one_overflow = std::uint64_t{1} << 56U;

  static std::uint64_t tag_of(std::uint32_t hash) noexcept { return (hash >> 25U) | 0x80U; }

  std::uint64_t word_ = 0;
};

}  // namespace tickwheel::detail
