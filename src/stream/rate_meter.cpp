#include <tickwheel/detail/stream/rate_meter.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tickwheel::detail {

rate_meter::rate_meter(const min_rate& rate, time_point now)
    : bytes_per_second_(rate.bytes_per_second), grace_(rate.grace), counted_until_(now) {
  require(std::isfinite(bytes_per_second_) && bytes_per_second_ >= 0, "min_rate::bytes_per_second",
          bytes_per_second_, "zero (no limit) or more, and finite");
  require(grace_ >= duration::zero(), "min_rate::grace", grace_, "zero or more");
}

void rate_meter::note_read(std::size_t bytes) noexcept {
  transferred_ += bytes;
  bytes_since_empty_ += bytes;
}

std::uint64_t rate_meter::bytes_spent() const noexcept {
  const double bytes = std::chrono::duration<double>(waited_).count() * bytes_per_second_;
  return bytes < static_cast<double>(transferred_) ? static_cast<std::uint64_t>(bytes)
                                                   : transferred_;
}

bool rate_meter::in_doubt() const noexcept {
  return unchecked_left() == duration::zero() && time_left() - unproven_ < grace_;
}

void rate_meter::note_socket_empty(std::size_t capacity) noexcept {
  // A kernel offers the peer about half of its buffer, and may have offered only a part of that.
  if (bytes_since_empty_ < capacity / 4) {
    waited_ += unproven_when_empty_;
    unproven_ -= unproven_when_empty_;
  }
  unproven_when_empty_ = duration::zero();
  bytes_since_empty_ = 0;
  started_empty_ = true;
  // All that the peer has sent has been counted, so this verdict needs no check.
  if (time_left() < duration::zero()) fail();
}

void rate_meter::note_start(time_point now) noexcept {
  counted_until_ = now;
  seen_waiting_ = false;
}

void rate_meter::note_waiting(time_point when, time_point now) noexcept {
  if (when <= counted_until_) return;
  waited_ += when - counted_until_;
  counted_until_ = when;
  check_delay_ = now - when;
  seen_waiting_ = true;
}

void rate_meter::note_end(time_point now) noexcept {
  const duration since_check = now - counted_until_;
  const duration most = std::min(since_check, check_interval());
  const duration counted = std::clamp(seen_waiting_ ? since_check - check_delay_ : unchecked_left(),
                                      duration::zero(), most);
  waited_ += counted;
  unproven_ += most - counted;
  if (std::exchange(started_empty_, false)) unproven_when_empty_ = most - counted;
  note_start(now);
}

time_point rate_meter::due() const noexcept {
  return seen_waiting_ ? later_by(counted_until_, time_left()) : never;
}

time_point rate_meter::check_at() const noexcept {
  return later_by(counted_until_,
                  seen_waiting_ ? check_interval() : std::max(unchecked_left(), duration(1)));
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

duration rate_meter::unchecked_left() const noexcept {
  return std::max((grace_ / 8) - waited_, duration::zero());
}

}  // namespace tickwheel::detail
