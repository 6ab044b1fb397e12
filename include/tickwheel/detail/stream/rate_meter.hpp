#pragma once

#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/min_rate.hpp>

#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// Holds one direction of a stream to a minimum rate. It does no I/O, and reads no clock.
///
/// An operation is pending while it waits for the peer, but also while its handler waits in our own
/// queue, and only the first is the peer's fault. Evidence costs system calls, so the first eighth
/// of the grace counts without any, and an ordinary request ends within that. Later time counts if:
///
/// - The wheel found the operation still pending. The wheel rings after the I/O that was ready, so
///   it must have been waiting. What follows the last such check counts too, less the time that the
///   check itself spent in our queue.
/// - A read started on an empty socket, and the peer then sent too little for our receive buffer to
///   have held it back. That finds a trickle on a loop too busy for the checks to catch it.
///
/// Checks go on at an eighth of the time that is left, or of the grace if that is more. A stall
/// between two checks costs the peer no more than that.
class rate_meter {
 public:
  /// Off.
  rate_meter() = default;

  /// Throws `std::invalid_argument` for a field that is out of range.
  rate_meter(const min_rate& rate, time_point now);

  [[nodiscard]] bool on() const noexcept { return bytes_per_second_ != 0; }

  /// Whether the peer has been found too slow. That lasts as long as the meter.
  [[nodiscard]] bool failed() const noexcept { return failed_; }
  void fail() noexcept { failed_ = true; }

  /// What the peer has sent.
  void note_read(std::size_t bytes) noexcept;

  /// What the peer has taken, in all.
  void note_taken(std::uint64_t total) noexcept { transferred_ = total; }

  /// How many bytes it takes to earn the time that has counted.
  [[nodiscard]] std::uint64_t bytes_spent() const noexcept;

  /// Whether the peer would be behind if all pending time counted. Only then is it worth asking
  /// whether the socket is empty.
  [[nodiscard]] bool in_doubt() const noexcept;

  /// A read is about to start, and there is nothing in a receive buffer of this size.
  void note_socket_empty(std::size_t capacity) noexcept;

  void note_start(time_point now) noexcept;

  /// The operation was still pending at `when`, as we learn `now`.
  void note_waiting(time_point when, time_point now) noexcept;

  void note_end(time_point now) noexcept;

  // While an operation is pending:

  /// When its time runs out, or `never` if it is not yet known to be waiting.
  [[nodiscard]] time_point due() const noexcept;

  /// When to see whether it is still pending.
  [[nodiscard]] time_point check_at() const noexcept;

 private:
  [[nodiscard]] duration time_left() const noexcept;
  [[nodiscard]] duration check_interval() const noexcept;

  /// How much more time counts without evidence.
  [[nodiscard]] duration unchecked_left() const noexcept;

  double bytes_per_second_ = 0;
  duration grace_{};
  std::uint64_t transferred_ = 0;
  duration waited_{};    // Pending time that has counted.
  duration unproven_{};  // Pending time that has not.
  time_point counted_until_;
  duration check_delay_{};  // How long the latest check spent in our queue.

  // Of the latest read that started on an empty socket: its unproven time, and the bytes since.
  duration unproven_when_empty_{};
  std::uint64_t bytes_since_empty_ = 0;

  bool started_empty_ = false;
  bool seen_waiting_ = false;
  bool failed_ = false;
};

}  // namespace tickwheel::detail
