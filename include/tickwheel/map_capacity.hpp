#pragma once

#include <cstddef>
#include <cstdint>

namespace tickwheel {

/// What a full `expiring_map` does with a new key.
enum class when_full : std::uint8_t {
  refuse,  ///< Leave it out.
  evict,   ///< Expire the entry that was inserted or touched longest ago.
};

/// The optional cap of an `expiring_map`.
struct map_capacity {
  std::size_t max_size = 0;                                       ///< Zero: no cap.
  tickwheel::when_full when_full = tickwheel::when_full::refuse;  ///< What happens at the cap.
};

}  // namespace tickwheel
