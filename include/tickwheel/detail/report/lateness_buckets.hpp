#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

/// Four buckets for each doubling, in microseconds. The last one is open-ended.
namespace tickwheel::detail::lateness_buckets {

inline constexpr std::size_t count = 160;

constexpr std::size_t index(std::uint64_t microseconds) noexcept {
  const std::uint64_t below = microseconds - (microseconds != 0 ? 1 : 0);
  const auto shift = static_cast<std::uint64_t>(61 - std::countl_zero(below | 4U));
  return std::min<std::size_t>((4 * shift) + (below >> shift), count - 1);
}

/// Inclusive.
constexpr std::uint64_t upper_bound(std::size_t bucket) noexcept {
  return bucket < 4 ? bucket + 1 : std::uint64_t{5 + (bucket % 4)} << ((bucket / 4) - 1);
}

}  // namespace tickwheel::detail::lateness_buckets
