#pragma once

#include <tickwheel/detail/support/list.hpp>

#include <cstdint>
#include <limits>

namespace tickwheel::detail {

using tick_t = std::uint64_t;
inline constexpr tick_t no_tick = std::numeric_limits<tick_t>::max();

/// What a `wheel` keeps in each object that it holds.
struct wheel_node : list_node {
  /// The slot of a deadline that never comes.
  static constexpr std::uint32_t no_slot = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t slot = no_slot;

  /// How far off in memory a node further down the slot lies; see `prefetcher`. Zero: not known.
  std::int32_t prefetch_offset = 0;
};

}  // namespace tickwheel::detail
