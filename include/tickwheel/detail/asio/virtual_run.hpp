#pragma once

#include <tickwheel/wheel_timer_service.hpp>

#include TICKWHEEL_ASIO_HEADER(io_context.hpp)

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>

namespace tickwheel::detail {

/// One call of `run_virtual` or its kin. It holds work, so only `stop()` can stop the context.
class virtual_run : pinned {
 public:
  explicit virtual_run(asio::io_context& io) : io_(io), home_(driver_of(io.get_executor())) {
    home_.core().require_virtual_time();
    io_.restart();
    home_.queue().count_work(true);
  }

  ~virtual_run() {
    const bool stopped = io_.stopped();
    home_.queue().count_work(false);
    if (!stopped) io_.restart();
  }

  /// Returns the number of handlers run.
  std::size_t to(std::optional<time_point> end) {
    engine& core = home_.core();
    latest_ = std::max(end.value_or(never), core.clock().now());
    while (run_until_quiet() && (end || core.has_foreground_deadline()) &&
           core.advance_to_next_event(end.value_or(never))) {
    }
    if (end && !io_.stopped()) core.advance(between(core.clock().now(), *end));
    return handlers_;
  }

 private:
  /// Runs handlers until the clock may jump. Returns false if one of them stopped the context, or
  /// moved the clock past the end of the run.
  bool run_until_quiet() {
    const wheel_options& options = home_.core().options();
    const time_holds& holds = *home_.core().holds();
    time_point warn_at = never;
    for (bool warned = false;;) {
      // What a thread posted before it released its hold is found by this poll.
      const std::uint64_t released = holds.released;
      for (; !overran() && io_.poll_one() != 0; ++handlers_) {
      }
      if (io_.stopped() || overran()) return false;
      if (holds.taken == released) {
        if (options.settle_time.count() == 0 || !has_other_work()) return true;
        if (!wait(options.settle_time) && holds.taken == released) return !io_.stopped();
      } else if (holds.taken != holds.released) {
        const time_point now = std::chrono::steady_clock::now();
        warn_at = std::min(warn_at, now + time_holds::patience);
        if (now >= warn_at && !std::exchange(warned, true)) {
          warn_of_held_time(options, time_holds::patience, holds.taken - holds.released,
                            holds.latest);
        }
        wait(std::chrono::milliseconds(1));
      }
    }
  }

  [[nodiscard]] bool overran() const noexcept { return home_.core().clock().now() > latest_; }

  bool wait(duration most) {
    const std::size_t ran = io_.run_one_until(later_by(std::chrono::steady_clock::now(), most));
    handlers_ += ran;
    return ran != 0;
  }

  /// Asio does not tell its count of work. But with ours taken away, it stops if none is left.
  bool has_other_work() noexcept {
    engine& core = home_.core();
    const held_lock held = core.lock();
    const int ours = core.holds_work(held) ? 2 : 1;
    for (int i = 0; i < ours; ++i) home_.queue().count_work(false);
    for (int i = 0; i < ours; ++i) home_.queue().count_work(true);
    const bool none = io_.stopped();
    if (none) io_.restart();
    return !none;
  }

  asio::io_context& io_;
  driver& home_;
  time_point latest_ = never;
  std::size_t handlers_ = 0;
};

}  // namespace tickwheel::detail
