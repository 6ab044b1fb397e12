#pragma once

// Work is drawn before it is timed, from fixed seeds, so every peer gets the same.

#include "support/harness.hpp"

#include <cstdint>
#include <span>

namespace bench {

struct step {
  std::uint32_t timer;
  std::uint32_t delay_us;

  [[nodiscard]] microseconds delay() const { return microseconds(delay_us); }
};

using script = std::vector<step>;
using steps = std::span<const step>;

struct delays {
  microseconds least = 30s;
  microseconds most = 90s;
};

/// `length` steps that visit the timers in order, over and over.
script in_order(std::size_t population, std::size_t length, delays range = {});

/// `length` steps on timers picked at random.
script at_random(std::size_t population, std::size_t length, delays range = {});

/// `length` steps on different timers, in random order.
script shuffled(std::size_t population, std::size_t length, delays range = {});

}  // namespace bench
