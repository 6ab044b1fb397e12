#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>

#include <chrono>

namespace tickwheel {

/// The slowest transfer that a stream accepts in one direction.
///
/// The stream waits for its peer for `grace + bytes / bytes_per_second` in all, where `bytes` is
/// what has been transferred since the rate was set.
struct min_rate {
  double bytes_per_second = 0;                       ///< Finite, and not negative. Zero: no limit.
  clamped_duration grace = std::chrono::seconds(5);  ///< The peer's head start. Not negative.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
