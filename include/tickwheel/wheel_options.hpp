#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>

#include <spdlog/fwd.h>

#include <chrono>
#include <cstddef>
#include <memory>

namespace tickwheel {

/// Settings of a `wheel_timer_service`. A value out of range throws `std::invalid_argument`.
struct wheel_options {
  /// Deadlines round up to a multiple of this. From 1 microsecond to 24 hours.
  clamped_duration tick = std::chrono::milliseconds(1);

  /// Slots per level, rounded up to a power of two. From 2 to 65,536.
  std::size_t slots = 512;

  /// A wait past this many fails with `error::too_many_timers`. Zero: no cap.
  std::size_t max_pending = 0;

  /// A promise that one thread at a time uses the context and its timers. Drops the lock, and
  /// with it most promises of "safe from any thread".
  bool single_threaded = false;

  /// The clock stands still, except for `wheel_timer_service::advance` and `run_virtual`.
  bool virtual_time = false;

  /// Takes the warnings. Null: spdlog's default logger.
  std::shared_ptr<spdlog::logger> logger = nullptr;

  /// Warn when a timer runs later than this, at most every ten seconds. Zero: never.
  clamped_duration late_warning = std::chrono::nanoseconds::zero();
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
