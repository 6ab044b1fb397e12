#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

namespace tickwheel::detail {

/// Decides when the loop has seen all the I/O that was ready by some time, so that a limit may
/// blame a peer for its silence. It reads no clock.
///
/// One poll is not enough, because the reactor takes at most 128 events. epoll reports in the order
/// that descriptors became ready, but the system timer's may still have its place from the wake-up
/// before. So it is the next tick that comes behind every socket.
///
/// After a stall it goes on for more passes, for operations of several steps and for reactors that
/// keep no such order: enough to see each connection twice, but for no longer than a quarter of the
/// stall, or a second. A stall is what makes a tick over four times as late as the one before.
class catch_up {
 public:
  explicit catch_up(bool is_virtual) noexcept : is_virtual_(is_virtual) {}

  /// All I/O that was ready by this time has been seen.
  [[nodiscard]] time_point seen_until() const noexcept { return seen_until_; }
  [[nodiscard]] bool running() const noexcept { return passes_left_ != 0; }

  /// Returns whether this tick ends a catch-up.
  bool note_tick(time_point horizon, time_point now, duration late) noexcept {
    const bool ends = running() && (--passes_left_ == 0 || now >= ends_at_);
    if (ends) {
      passes_left_ = 0;
      seen_until_ = began_for_;
      if (backlog_until_ <= ends_at_) backlog_until_ = time_point::min();
    }
    if (late / 4 > std::exchange(late_before_, late)) {
      const duration allowed = std::min<duration>(late / 4, std::chrono::seconds(1));
      backlog_until_ = std::max(backlog_until_, later_by(now, allowed));
    }
    // Virtual time has no system timer to wait for.
    if (is_virtual_ && !running() && backlog_until_ <= now) seen_until_ = horizon;
    return ends;
  }

  /// Begins to catch up with `horizon`, that of the current tick. None is running.
  void begin(time_point horizon, std::uint64_t connections) noexcept {
    began_for_ = horizon;
    ends_at_ = backlog_until_;
    passes_left_ = (connections / 64) + 4;
  }

 private:
  time_point seen_until_ = time_point::min();
  time_point backlog_until_ = time_point::min();
  time_point began_for_;
  time_point ends_at_;
  duration late_before_{};
  std::uint64_t passes_left_ = 0;
  bool is_virtual_;
};

}  // namespace tickwheel::detail
