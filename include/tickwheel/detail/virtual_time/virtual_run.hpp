#pragma once

#include <tickwheel/detail/virtual_time/driven_context.hpp>
#include <tickwheel/virtual_clock.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <list>
#include <mutex>
#include <optional>

namespace tickwheel::detail {

/// One call of `run_virtual` or its kin, on all the contexts that share a clock. They take turns of
/// one handler each, in the order that their services were made.
class virtual_run : pinned {
 public:
  explicit virtual_run(asio::io_context& io)
      : home_(driver_of(io.get_executor()).core()), clock_(home_.virtual_time()) {}

  /// Returns the number of handlers run.
  std::size_t to(std::optional<time_point> end) {
    end_ = end;
    latest_ = std::max(end.value_or(never), clock_.now());
    while (run_until_quiet()) {
      const std::optional<time_point> next = next_jump();
      if (!next) break;
      home_.advance(between(clock_.now(), *next));
      // A context with a longer tick may have no time beyond this.
      if (clock_.now() < *next) break;
    }
    if (end && !any_stopped()) home_.advance(between(clock_.now(), *end));
    return handlers_;
  }

 private:
  using real_clock = std::chrono::steady_clock;

  /// What real work gets, in all, before a jump towards a limit.
  static constexpr std::chrono::milliseconds default_settle_time{5};

  /// Runs handlers until the clock may jump. Returns false if one of them stopped a context, or
  /// moved the clock past the end of the run.
  bool run_until_quiet() {
    const time_holds& holds = clock_.holds_;
    time_point warn_at = never;
    time_point quiet_since = never;
    for (bool warned = false;;) {
      // What a thread posted before it released its hold is found by this poll.
      const std::uint64_t released = holds.released;
      while (take_turns({})) {
      }
      if (is_over()) return false;
      const time_point now = real_clock::now();
      if (holds.taken == released) {
        quiet_since = std::min(quiet_since, now);
        if (!settle(now, quiet_since) && holds.taken == released) return !is_over();
      } else if (holds.taken != holds.released) {
        quiet_since = never;
        warn_at = std::min(warn_at, now + time_holds::patience);
        if (now >= warn_at && !std::exchange(warned, true)) {
          warn_of_held_time(home_.options(), time_holds::patience, holds.taken - holds.released,
                            holds.latest);
        }
        wait_until(now + std::chrono::milliseconds(1));
      }
    }
  }

  /// Gives work other than timers its real time. Returns whether a handler ran.
  bool settle(time_point now, time_point quiet_since) {
    std::optional<duration> chosen;
    for (const driven_context& each : contexts_) {
      if (const auto& given = each.core().options().settle_time) {
        chosen = std::max<duration>(*given, chosen.value_or(duration()));
      }
    }
    const time_point until = chosen ? now + *chosen : quiet_since + default_settle_time;
    if (until <= now || (!chosen && !jumps_towards_limit())) return false;
    const auto has_work = [](driven_context& each) { return each.has_other_work(); };
    return std::any_of(contexts_.begin(), contexts_.end(), has_work) && wait_until(until);
  }

  /// Returns whether a handler ran.
  bool wait_until(time_point when) {
    // One thread cannot sleep on several contexts, so it sleeps briefly on each.
    while (real_clock::now() < when && !is_over()) {
      if (take_turns(std::chrono::microseconds(250))) return true;
    }
    return take_turns({});
  }

  /// Returns whether a handler ran. Only until one has, each context waits up to `most` for one.
  bool take_turns(std::chrono::microseconds most) {
    add_new_contexts();
    const std::size_t before = handlers_;
    for (driven_context& each : contexts_) {
      if (is_over()) return false;
      if (each.run_one(handlers_ == before ? most : std::chrono::microseconds())) ++handlers_;
    }
    return handlers_ != before;
  }

  void add_new_contexts() {
    const std::lock_guard all(clock_.mutex_);
    while (contexts_.size() < clock_.engines_.size()) {
      contexts_.emplace_back(*clock_.engines_[contexts_.size()]);
    }
  }

  [[nodiscard]] time_point next_event() const noexcept {
    time_point next = never;
    for (const driven_context& each : contexts_) next = std::min(next, each.core().next_event());
    return next;
  }

  /// Nothing if the run is to end instead.
  [[nodiscard]] std::optional<time_point> next_jump() const {
    const time_point next = next_event();
    if (next == never) return std::nullopt;
    const auto goes_on = [](const driven_context& each) {
      return each.core().has_foreground_deadline();
    };
    const bool wanted =
        end_ ? next <= *end_ : std::any_of(contexts_.begin(), contexts_.end(), goes_on);
    return wanted ? std::optional(next) : std::nullopt;
  }

  [[nodiscard]] bool jumps_towards_limit() const {
    const time_point next = next_event();
    const auto has_limit = [&](const driven_context& each) {
      return each.core().next_event() == next && each.core().next_event_has_limit();
    };
    return std::any_of(contexts_.begin(), contexts_.end(), has_limit) && next_jump().has_value();
  }

  [[nodiscard]] bool any_stopped() const noexcept {
    return std::any_of(contexts_.begin(), contexts_.end(),
                       [](const driven_context& each) { return each.stopped(); });
  }

  [[nodiscard]] bool is_over() const noexcept { return clock_.now() > latest_ || any_stopped(); }

  engine& home_;
  virtual_clock& clock_;
  std::list<driven_context> contexts_;
  std::optional<time_point> end_;
  time_point latest_ = never;
  std::size_t handlers_ = 0;
};

}  // namespace tickwheel::detail
