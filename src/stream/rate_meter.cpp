#include <tickwheel/detail/stream/rate_meter.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>
#include <cmath>

namespace tickwheel::detail {

rate_meter::rate_meter(const min_rate& rate, time_point now)
    : bytes_per_second_(rate.bytes_per_second), grace_(rate.grace), counted_until_(now) {
  require(std::isfinite(bytes_per_second_) && bytes_per_second_ >= 0, "min_rate::bytes_per_second",
          bytes_per_second_, "zero (no limit) or more, and finite");
  require(grace_ >= duration::zero(), "min_rate::grace", grace_, "zero or more");
}

void rate_meter::note_start(time_point now) noexcept {
  counted_until_ = now;
  buffer_size_ = 0;
  seen_waiting_ = false;
}

void rate_meter::note_waiting(time_point when) noexcept {
  if (when <= counted_until_) return;
  waited_ += when - counted_until_;
  counted_until_ = when;
  seen_waiting_ = true;
}

void rate_meter::note_read(std::size_t bytes, time_point now) noexcept {
  const duration last_stretch = uncounted_time(now);
  const bool took_all = bytes < buffer_size_;
  transferred_ += bytes;
  // On a busy loop, a peer that has a byte ready in every pass is never found waiting. The last
  // stretch is left out of this verdict, since more may have arrived during it.
  if (took_all && time_left() < duration::zero()) fail();
  if (took_all || seen_waiting_) waited_ += last_stretch;
  note_start(now);
}

void rate_meter::note_written(std::size_t bytes, time_point now) noexcept {
  if (seen_waiting_) waited_ += uncounted_time(now);
  in_send_queue_ += bytes;
  note_start(now);
}

void rate_meter::note_unsent(std::optional<std::size_t> bytes) noexcept {
  // The queue may hold more than we wrote: earlier data, TLS framing, or the kernel's own overhead.
  const std::uint64_t unsent = bytes.value_or(0);
  if (unsent < in_send_queue_) transferred_ += in_send_queue_ - unsent;
  in_send_queue_ = unsent;
}

time_point rate_meter::due() const noexcept {
  return seen_waiting_ ? later_by(counted_until_, time_left()) : never;
}

time_point rate_meter::check_at() const noexcept {
  return later_by(counted_until_, seen_waiting_ ? check_interval() : duration(1));
}

duration rate_meter::time_left() const noexcept {
  const std::chrono::duration<double, std::nano> earned(static_cast<double>(transferred_) * 1e9 /
                                                        bytes_per_second_);
  const duration head_start = grace_ - waited_;
  return later_by(time_point(head_start), clamped_duration(earned)).time_since_epoch();
}

duration rate_meter::check_interval() const noexcept {
  return std::max<duration>(std::max(time_left(), grace_) / 8, std::chrono::milliseconds(1));
}

duration rate_meter::uncounted_time(time_point now) const noexcept {
  return std::min(now - counted_until_, check_interval());
}

}  // namespace tickwheel::detail
