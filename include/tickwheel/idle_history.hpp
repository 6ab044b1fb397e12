#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/core/clock_reading.hpp>

#include <array>
#include <cstdint>

namespace tickwheel {
namespace detail {
class reaper;
}

/// What a watch knew of its connection: its age, its silence in each direction, and the warnings
/// that it has had. `idle_watch::history` makes one, and `idle_reaper::watch` goes on from it.
///
/// It is a plain value, which may go to any thread and outlive the reaper and its context.
class idle_history {
 public:
  /// That of a connection which begins when it is watched.
  idle_history() = default;

 private:
  friend class detail::reaper;

  detail::clock_reading taken_;
  detail::time_point born_ = detail::never;  // If it has no past.
  detail::time_point last_read_;
  detail::time_point last_write_;
  std::array<detail::time_point, 3> reported_at_{};
  std::array<std::uint32_t, 3> in_a_row_{};
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
