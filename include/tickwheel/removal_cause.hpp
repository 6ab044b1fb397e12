#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <cstdint>

namespace tickwheel {

/// Why an `expiring_map` handed an entry to its callback.
enum class removal_cause : std::uint8_t {
  expired,  ///< Its time to live ran out.
  evicted,  ///< It was still live, and a full map removed it to make room.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
