#pragma once

#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/min_rate.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>

namespace tickwheel::detail {

/// Holds one direction of a stream to a minimum rate. It does no I/O, and reads no clock.
///
/// An operation is pending while it waits for the peer, but also while its handler waits in our own
/// queue, and only the first is the peer's fault. So its time counts only on evidence:
///
/// - The wheel found it still pending. The wheel rings after the I/O that was ready, so it must
///   have been waiting. The first such check is in the tick after it starts.
/// - It is a read that took all that the peer had sent.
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

  void note_start(time_point now) noexcept;

  /// The pending read has taken all that there is if it returns less than `size`.
  void note_buffer(std::size_t size) noexcept { buffer_size_ = size; }

  /// The operation was still pending at `when`.
  void note_waiting(time_point when) noexcept;

  void note_read(std::size_t bytes, time_point now) noexcept;

  /// These bytes earn nothing until `note_unsent` shows that they have left.
  void note_written(std::size_t bytes, time_point now) noexcept;

  /// What is in the kernel's send queue. Nothing means that the platform cannot tell.
  void note_unsent(std::optional<std::size_t> bytes) noexcept;

  // While an operation is pending:

  /// When its time runs out, or `never` if it is not yet known to be waiting.
  [[nodiscard]] time_point due() const noexcept;

  /// When to see whether it is still pending.
  [[nodiscard]] time_point check_at() const noexcept;

 private:
  [[nodiscard]] duration time_left() const noexcept;
  [[nodiscard]] duration check_interval() const noexcept;
  [[nodiscard]] duration uncounted_time(time_point now) const noexcept;

  double bytes_per_second_ = 0;
  duration grace_{};
  std::uint64_t transferred_ = 0;
  std::uint64_t in_send_queue_ = 0;  // At most.
  duration waited_ = duration::zero();
  time_point counted_until_;
  std::size_t buffer_size_ = 0;
  bool seen_waiting_ = false;
  bool failed_ = false;
};

}  // namespace tickwheel::detail
