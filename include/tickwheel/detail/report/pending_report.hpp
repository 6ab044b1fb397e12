#pragma once

#include <tickwheel/detail/report/origin.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

namespace tickwheel::detail {

/// The pending waits that have one origin.
struct pending_group {
  void add(std::size_t more, time_point from, time_point to) noexcept {
    count += more;
    nearest = std::min(nearest, from);
    farthest = std::max(farthest, to);
  }

  origin source;
  bool background = false;
  std::size_t count = 0;
  time_point nearest = never;
  time_point farthest = time_point::min();
};

/// The text of `describe_pending`. `due` more are on their way, and in no group.
std::string pending_report(std::span<const pending_group> groups, std::size_t due, time_point now);

}  // namespace tickwheel::detail
