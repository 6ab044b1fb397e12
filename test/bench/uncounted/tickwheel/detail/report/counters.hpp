#pragma once

// Stands in for the library's header of this name, in the copy that keeps no statistics.

#include <tickwheel/wheel_stats.hpp>

#include <chrono>
#include <cstdint>
#include <limits>

namespace tickwheel::detail {

struct counters {
  /// For what the engine needs to know in any case.
  struct kept {
    [[nodiscard]] std::uint64_t get() const noexcept { return value; }
    void set(std::uint64_t to) noexcept { value = to; }
    void add() noexcept { ++value; }

    std::uint64_t value = 0;
  };

  struct dropped {
    static std::uint64_t get() noexcept { return std::numeric_limits<std::uint64_t>::max(); }
    static void set(std::uint64_t /*to*/) noexcept {}
    static void add() noexcept {}
    static void raise_to(std::uint64_t /*to*/) noexcept {}
  };

  static void count_punctual() noexcept {}
  static void count_late(std::chrono::nanoseconds /*late*/) noexcept {}
  [[nodiscard]] static wheel_stats snapshot() noexcept { return {}; }

  kept pending, refused;
  dropped peak, cancelled, wakeups, rearms, cascade_moves;
};

}  // namespace tickwheel::detail
