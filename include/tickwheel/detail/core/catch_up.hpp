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
/// One poll is not enough, because the reactor takes at most 128 events. It takes a marker, which
/// stands in the same line as the sockets.
///
/// After a stall it takes more markers, for operations of several steps: enough to see each
/// connection twice, but for no longer than a quarter of the stall, or a second. A stall is what
/// makes a tick over four times as late as the one before.
class catch_up {
 public:
  /// All I/O that was ready by this time has been seen.
  [[nodiscard]] time_point seen_until() const noexcept { return seen_until_; }
  [[nodiscard]] bool running() const noexcept { return markers_left_ != 0; }

  /// `horizon` is that of the tick before.
  void note_tick(duration late, time_point now, time_point horizon) noexcept {
    if (late / 4 <= std::exchange(late_before_, late)) return;
    // A marker that was sent before the stall was known is not enough for what came due in it.
    seen_until_ = std::min(seen_until_, horizon);
    began_at_ = std::min(began_at_, horizon);
    const duration allowed = std::min<duration>(late / 4, std::chrono::seconds(1));
    stall_until_ = std::max(stall_until_, later_by(now, allowed));
  }

  /// The first marker is being sent. None is running.
  void begin(time_point now, std::uint64_t connections) noexcept {
    began_at_ = now;
    ends_at_ = stall_until_;
    markers_left_ = (connections / 64) + 4;
  }

  /// Returns whether that was the last.
  bool note_marker(time_point now) noexcept {
    if (--markers_left_ != 0 && now < ends_at_) return false;
    markers_left_ = 0;
    seen_until_ = began_at_;
    if (stall_until_ <= ends_at_) stall_until_ = time_point::min();
    return true;
  }

 private:
  time_point seen_until_ = time_point::min();
  time_point stall_until_ = time_point::min();
  time_point began_at_;
  time_point ends_at_;
  duration late_before_{};
  std::uint64_t markers_left_ = 0;
};

}  // namespace tickwheel::detail
