#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/detail/support/owning_field.hpp>

#if !defined(TICKWHEEL_NO_SPDLOG)
#include <spdlog/fwd.h>
#endif

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

namespace tickwheel {

class virtual_clock;

/// Settings of a `wheel_timer_service`. A value out of range throws `std::invalid_argument`.
struct wheel_options {
  /// The most that a deadline is rounded up by. On the real clock, a delay of under 64 ticks is
  /// rounded up by at most a 64th of itself, or 32 microseconds. From 1 microsecond to 24 hours.
  clamped_duration tick = std::chrono::milliseconds(1);

  /// Slots per level, rounded up to a power of two. From 2 to 65,536.
  std::size_t slots = 512;

  /// A wait past this many fails with `error::too_many_timers`. Zero: no cap.
  std::size_t max_pending = 0;

  /// A promise that one thread at a time uses the context and its timers. Drops the lock, and
  /// with it most promises of "safe from any thread". In a build with assertions, two threads
  /// inside the wheel at once fail one.
  bool single_threaded = false;

  /// The clock stands still, except for `wheel_timer_service::advance` and `run_virtual`.
  bool virtual_time = false;

#if !defined(TICKWHEEL_NO_SPDLOG)
  /// Takes the warnings, unless `on_warning` is set. Null: spdlog's default logger. A build without
  /// spdlog has no such field.
  detail::owning_field<std::shared_ptr<spdlog::logger>> logger = nullptr;
#endif

  /// Warn when a timer runs later than this, at most every ten seconds. Zero: never.
  clamped_duration late_warning = std::chrono::nanoseconds::zero();

  /// Keep the file and line that each wait came from, for `wheel_timer_service::describe_pending`.
  bool track_origins = false;

  /// On virtual time, how much real time `run_virtual` waits before each jump for work other than
  /// timers, if the context has any. Zero: it does not wait. Unset: 5 ms, and only before a jump
  /// towards a limit, such as a `timeout`.
  std::optional<clamped_duration> settle_time = std::nullopt;

  /// Takes each warning, as one line with no newline. Null: they go to `logger`, or in a build
  /// without spdlog to standard error. It is called on whichever thread finds the cause, so perhaps
  /// on several at once. What it throws is ignored.
  detail::owning_field<detail::callback<std::string_view>> on_warning = nullptr;

  /// A virtual clock to share with other contexts. It implies `virtual_time`.
  detail::owning_field<std::shared_ptr<virtual_clock>> clock = nullptr;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
