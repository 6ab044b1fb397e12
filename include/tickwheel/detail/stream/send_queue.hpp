#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tickwheel::detail {

/// A TCP peer asks for more only once it has read a good part of its receive buffer. Linux waits
/// for about a sixteenth, so this allows for a buffer of 16 MiB.
inline constexpr std::size_t largest_window_step = std::size_t{1} << 20U;

/// What the kernel says about the bytes that it has been given to send.
struct queue_sample {
  std::size_t bytes = 0;   ///< Those that the peer has not taken.
  bool held_back = false;  ///< Some wait for the peer to make room, and are not just on their way.

  /// How much the peer may have to read before the queue moves again.
  std::size_t unseen = largest_window_step;
};

/// Works out how much the peer has taken, from what was written and from samples of the kernel's
/// queue. A write that completes has only reached that queue, which may hold megabytes.
class send_queue {
 public:
  void note_write_started() noexcept { in_use_ = new_write_ = true; }

  void note_written(std::size_t bytes) noexcept {
    queued_ += bytes;
    if (seen_early_ != 0) [[unlikely]] {
      queued_ -= std::min<std::uint64_t>(bytes, std::exchange(seen_early_, 0));
    }
  }

  /// Returns whether the peer has taken any since the last sample. `writing`: a write is pending.
  bool note_sample(const queue_sample& sample, bool writing) noexcept;

  /// The queue holds `bytes` right after a write has started. Whatever it has grown by is ours.
  void note_growth(std::size_t bytes) noexcept;

  /// Whether a sample could tell anything.
  [[nodiscard]] bool in_use() const noexcept { return in_use_; }

  /// Whether a write has started since the last sample.
  [[nodiscard]] bool has_new_write() const noexcept { return new_write_; }

  /// Whether the last sample found bytes waiting, and none taken.
  [[nodiscard]] bool stuck() const noexcept { return stuck_; }

  /// What the peer has earned time for, as of the last sample.
  [[nodiscard]] std::uint64_t credit() const noexcept { return credit_; }

  /// Counts afresh, for a new minimum rate. The peer may still be reading what it took earlier, so
  /// it keeps the credit that it has not `spent`, as far as `queue_sample::unseen` calls for it.
  void restart_credit(std::uint64_t spent) noexcept;

 private:
  bool in_use_ = false;
  bool new_write_ = false;
  bool stuck_ = false;
  std::uint64_t queued_ = 0;      // If the peer has taken none since the last sample.
  std::uint64_t seen_early_ = 0;  // In `queued_` already, though their write is still pending.
  std::uint64_t credit_ = 0;
  std::uint64_t earlier_ = 0;  // The credit once all from before `restart_credit` has been taken.
};

}  // namespace tickwheel::detail
