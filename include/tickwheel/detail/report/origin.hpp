#pragma once

#include <tickwheel/detail/support/call_site.hpp>

#include <cstdint>

namespace tickwheel::detail {

enum class tool : std::uint8_t {
  wheel_timer,
  steady_timer,
  wall_timer,
  idle_timer,
  sleep,
  ticker,
  queue,
  timeout,
  stream,
  reaper,
  scheduler,
  map,
  lag_monitor,
};

/// Where a pending wait came from, for `describe_pending`.
struct origin {
  tool kind = tool::wheel_timer;
  call_site called_at{};
  call_site made_at{};  ///< The constructor of a tool that holds many entries.

  friend bool operator==(const origin&, const origin&) = default;
};

/// An origin, in two bytes that a wait had to spare. The first few stand for each `tool` alone.
enum class origin_id : std::uint16_t {};

}  // namespace tickwheel::detail
