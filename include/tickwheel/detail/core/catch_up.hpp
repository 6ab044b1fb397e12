#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// After a stall, silence may only mean that nobody has looked. This decides when the loop has seen
/// the I/O that was waiting, so that limits may be judged again. It reads no clock.
///
/// A catch-up first sleeps twice on the system timer. epoll reports in the order that descriptors
/// became ready, but the timer's may still have its place from before the stall; so it is the
/// second wake-up that comes behind every socket. Then it yields for some passes, for operations of
/// several steps, and for reactors that keep no such order: enough to see each connection twice at
/// 128 a pass, but only until it has taken a quarter of the stall. It is over a second after the
/// stall, whatever happens.
class catch_up {
 public:
  explicit catch_up(bool is_virtual) noexcept : sleeps_(is_virtual ? 0 : 2) {}

  void note_stall(time_point now, duration length) noexcept {
    stalled_at_ = now;
    stall_ = length;
  }

  /// Whether no stall can be hiding I/O that was ready by `deadline`.
  [[nodiscard]] bool seen(time_point deadline, time_point now) const noexcept {
    return stalled_at_ <= seen_until_ || deadline <= seen_until_ ||
           between(stalled_at_, now) >= longest;
  }

  /// The system timer, set for `wanted_at`, has come. If that is more than a pass after the stall,
  /// it has queued behind whatever was waiting then.
  void note_wakeup(time_point wanted_at, duration longest_pass) noexcept {
    if (!running() && between(stalled_at_, wanted_at) > longest_pass) seen_until_ = wanted_at;
  }

  /// Returns false if one is under way. A further stall does not prolong that.
  bool begin(time_point now, std::uint64_t connections) noexcept {
    if (running()) return false;
    began_at_ = now;
    ends_by_ = later_by(stalled_at_, longest);
    sleeps_left_ = sleeps_;
    passes_left_ = (connections / 64) + 4;
    passes_take_ = stall_ / 4;
    return true;
  }

  [[nodiscard]] bool running() const noexcept { return passes_left_ != 0; }
  [[nodiscard]] bool wants_sleep() const noexcept { return running() && sleeps_left_ != 0; }
  [[nodiscard]] bool wants_pass() const noexcept { return running() && sleeps_left_ == 0; }

  void note_sleep() noexcept {
    if (wants_sleep()) --sleeps_left_;
  }

  /// Returns whether this ended the catch-up.
  bool note_pass(time_point now) noexcept {
    if (!running()) return false;
    const bool enough = wants_pass() && (passes_left_ == 1 || now - began_at_ >= passes_take_);
    if (!enough && now < ends_by_) {
      if (wants_pass()) --passes_left_;
      return false;
    }
    passes_left_ = 0;
    seen_until_ = began_at_;
    return true;
  }

 private:
  static constexpr duration longest = std::chrono::seconds(1);

  time_point stalled_at_ = time_point::min();
  time_point seen_until_ = time_point::min();
  duration stall_{};
  time_point began_at_;
  time_point ends_by_;
  duration passes_take_{};
  std::uint64_t passes_left_ = 0;
  unsigned sleeps_left_ = 0;
  unsigned sleeps_;
};

}  // namespace tickwheel::detail
