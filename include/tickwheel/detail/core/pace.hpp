#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <utility>

namespace tickwheel::detail {

/// Shares the loop between timers and its other work. The longer that work takes, the more a tick
/// may send and the longer a slice may run. So a crowd leaves an idle loop free for I/O, and a busy
/// loop does not fall behind. It reads no clock.
class pace {
 public:
  /// Returns how many waits a tick may send, and entries it may move. The loop has been busy since
  /// `set_for`.
  [[nodiscard]] std::size_t begin_tick(time_point set_for, time_point now) noexcept {
    tick_queued_at_ = std::max(set_for, std::exchange(tick_began_, now)) -
                      std::exchange(in_slices_at_tick_, in_slices_.load());
    batch_begun_ = true;  // Another thread may deliver before the tick has ended.
    const duration after_batch = std::max(between(std::max(set_for, batch_ended_), now), {});
    const duration other_work = std::min(after_batch, longest) + std::exchange(before_batch_, {});
    return 256 + (16 * static_cast<std::size_t>(other_work / std::chrono::microseconds(1)));
  }

  void end_tick(time_point now) noexcept {
    batch_ended_ = now;
    batch_begun_ = false;
  }

  /// A handler that the tick sent begins or ends. What ran before the first one was other work, and
  /// so is what runs after the last.
  void note_delivery(time_point now) noexcept {
    if (!std::exchange(batch_begun_, true)) {
      before_batch_ = std::min(between(batch_ended_, now), longest);
    }
    batch_ended_ = now;
  }

  /// The time up to `now` was not spent on work.
  void note_idle(time_point now) noexcept { batch_ended_ = tick_began_ = now; }

  /// `now` on a clock that stands still during slices.
  [[nodiscard]] time_point without_slices(time_point now) const noexcept {
    return now - in_slices_.load();
  }

  /// How long a slice may run that was queued at that time, on the clock above. `never` stands for
  /// one that the latest tick sent, and which so has stood in line with it.
  [[nodiscard]] duration slice_length(time_point queued_at, time_point now) const noexcept {
    const duration waited =
        between(queued_at == never ? tick_queued_at_ : queued_at, without_slices(now));
    return std::clamp<duration>(waited, std::chrono::microseconds(200),
                                std::chrono::milliseconds(10));
  }

  /// Needs no lock.
  void note_slice(duration length) noexcept {
    duration before = in_slices_.load();
    while (!in_slices_.compare_exchange_weak(before, before + std::min(length, longest))) {
    }
  }

 private:
  static constexpr duration longest = std::chrono::seconds(10);  // Against overflow.

  time_point batch_ended_{};
  duration before_batch_{};
  bool batch_begun_ = true;
  time_point tick_began_{};
  time_point tick_queued_at_{};
  duration in_slices_at_tick_{};
  std::atomic<duration> in_slices_{};
};

}  // namespace tickwheel::detail
