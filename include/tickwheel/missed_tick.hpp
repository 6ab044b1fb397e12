#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <cstdint>

namespace tickwheel {

/// What a ticker or a fixed-rate task does when a tick is delivered a whole period late, or more.
/// That late tick itself is always delivered.
enum class missed_tick : std::uint8_t {
  skip,   ///< Drop the missed ticks and keep to the schedule.
  burst,  ///< Deliver every missed tick, without waiting, and keep to the schedule.
  delay,  ///< Drop the missed ticks and start the schedule again from now.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
