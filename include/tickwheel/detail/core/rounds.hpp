#pragma once

#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <boost/assert.hpp>

#include <cstddef>
#include <cstdint>
#include <utility>

namespace tickwheel::detail {

/// Keeps count of the drains that are queued and running.
///
/// A round is one or more drains that are queued back to back and share a slice of time. The next
/// is queued when it ends, so the rest of the loop, and the reactor, run between two rounds.
class rounds {
 public:
  explicit rounds(event_loop& loop) noexcept : loop_(loop) {}

  [[nodiscard]] bool any_queued() const noexcept { return queued_ != 0; }

  /// When the latest round was posted, and when the latest began.
  [[nodiscard]] time_point posted_at() const noexcept { return posted_at_; }
  [[nodiscard]] time_point began_at() const noexcept { return began_at_; }

  /// An entry with this stamp is left to a round that is queued from now on, and so behind whatever
  /// is queued already. That keeps a wait behind the aborted one before it, and keeps a zero-delay
  /// loop from starving I/O.
  [[nodiscard]] std::uint32_t stamp() const noexcept { return stamp_; }

  [[nodiscard]] bool must_skip(std::uint32_t stamp) const noexcept {
    return stamp - first_skipped_ <= stamp_ - first_skipped_;
  }

  /// Sees that a round comes.
  void request(time_point now) noexcept {
    if (running_ != 0) {
      keep_probe_queued();
    } else if (queued_ == 0) {
      post(now);
    }
  }

  /// Queues a round of one drain.
  void post(time_point now) noexcept {
    BOOST_ASSERT(queued_ == 0);
    if (closed_) return;
    first_skipped_ = ++stamp_;
    posted_at_ = now;
    begun_ = false;
    queued_ = 1;
    loop_.post_drain();
  }

  /// Adds a drain to it. Throws `std::bad_alloc`.
  void extend() {
    BOOST_ASSERT(!closed_);
    loop_.post_extra_drain();
    ++queued_;
  }

  /// Begins a round whose one drain the caller runs itself, unless a round is queued.
  [[nodiscard]] bool begin_inline(time_point now) noexcept {
    if (queued_ != 0) return false;
    // Nobody knows since when the system timer's handler has been in the queue.
    first_skipped_ = stamp_++;
    queued_ = 1;
    begin(now);
    return true;
  }

  /// Returns whether this drain is the first of its round, and so must call `begin`.
  [[nodiscard]] bool enter_drain() noexcept {
    BOOST_ASSERT(queued_ != 0);
    --queued_;
    ++running_;
    return !begun_;
  }

  void begin(time_point now) noexcept {
    begun_ = true;
    began_at_ = now;
  }

  void leave_drain() noexcept { --running_; }

  void keep_probe_queued() noexcept {
    if (!closed_ && !std::exchange(probe_queued_, true)) loop_.post_probe();
  }

  [[nodiscard]] bool probe_queued() const noexcept { return probe_queued_; }
  void enter_probe() noexcept { probe_queued_ = false; }

  /// Queues nothing from now on.
  void close() noexcept { closed_ = true; }

 private:
  std::uint32_t stamp_ = 1;
  std::uint32_t first_skipped_ = 1;
  std::size_t queued_ = 0;
  std::size_t running_ = 0;
  bool begun_ = true;
  bool probe_queued_ = false;
  bool closed_ = false;
  time_point posted_at_;
  time_point began_at_ = time_point::min();
  event_loop& loop_;
};

}  // namespace tickwheel::detail
