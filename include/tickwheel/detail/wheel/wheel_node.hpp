#pragma once

#include <tickwheel/detail/support/list.hpp>

#include <cstdint>
#include <limits>

namespace tickwheel::detail {

using tick_t = std::uint64_t;
inline constexpr tick_t no_tick = std::numeric_limits<tick_t>::max();

struct wheel_node : list_node {
  /// Keys from here on are not ticks.
  static constexpr tick_t first_mark = tick_t{1} << 63U;

  /// Whether `key` is the first tick of the node's slot. If so, its deadline may move to any tick
  /// from there on without the wheel being told: it asks again when it visits the slot.
  [[nodiscard]] bool keyed() const noexcept { return key < first_mark; }

  tick_t key = 0;
};

}  // namespace tickwheel::detail
