#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <cstddef>
#include <cstdint>

namespace tickwheel {

/// What a full `expiring_map` does with a new key.
enum class when_full : std::uint8_t {
  refuse,  ///< Do not insert it. The call returns null.
  evict,   ///< Hand the entry that was inserted or touched longest ago to the callback.
};

/// An optional limit on the number of entries in an `expiring_map`.
struct map_capacity {
  std::size_t max_size = 0;                                       ///< Zero means no limit.
  tickwheel::when_full when_full = tickwheel::when_full::refuse;  ///< What happens at the limit.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
