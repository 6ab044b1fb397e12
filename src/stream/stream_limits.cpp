#include <tickwheel/detail/stream/stream_limits.hpp>

namespace tickwheel::detail {

void stream_limits::update_margin() noexcept {
  margin_ = clock_.coarse_margin(shorter(shorter(sides_[0].idle, sides_[1].idle), shared_idle_));
  // What was stamped under a longer limit has too much margin for this one.
  const time_point latest = activity_time(clock_, margin_);
  progress_at_ = std::min(progress_at_, latest);
  for (side& each : sides_) {
    if (each.active_at != never) each.active_at = std::min(each.active_at, latest);
  }
}

void stream_limits::restart(direction way) noexcept {
  if (of(way).transfers) of(way).active_at = activity_time(clock_, margin_);
}

void stream_limits::set_idle(direction way, duration limit) noexcept {
  of(way).idle = limit;
  update_margin();
  restart(way);
}

void stream_limits::set_shared_idle(duration limit) noexcept {
  shared_idle_ = limit;
  update_margin();
  progress_at_ = activity_time(clock_, margin_);
  for (const direction way : both_directions) {
    if (of(way).idle == duration::zero()) restart(way);
  }
}

void stream_limits::set_min_rate(direction way, const min_rate& rate) {
  const rate_meter fresh(rate, clock_.now());
  if (!meters_) {
    if (!fresh.on()) return;
    meters_ = std::make_unique<std::array<rate_meter, 2>>();
  }
  (*meters_)[static_cast<std::size_t>(way)] = fresh;
}

void stream_limits::copy_settings(const stream_limits& other) {
  if (other.meters_) meters_ = std::make_unique<std::array<rate_meter, 2>>(*other.meters_);
  sides_ = other.sides_;
  shared_idle_ = other.shared_idle_;
  margin_ = other.margin_;
}

void stream_limits::note_waiting(direction way, time_point when,
                                 std::optional<std::size_t> unsent) noexcept {
  if (sample_at(way) != never) note_unsent(unsent, clock_.now());
  rate_meter* const rate = running_meter(way);
  if (rate == nullptr) return;
  if (way == direction::write) rate->note_unsent(unsent);
  rate->note_waiting(when);
}

error stream_limits::expire(direction way) noexcept {
  const time_point first = due(way);
  if (of(way).deadline == first) return error::timeout;
  if (idle_at(way) == first) return error::idle;
  meter(way)->fail();
  return error::too_slow;
}

void stream_limits::note_unsent(std::optional<std::size_t> bytes, time_point now) noexcept {
  if (!bytes) {
    queue_ = queue::unknowable;
    return;
  }
  if (queue_ == queue::sampled && *bytes != unsent_) {
    progress_at_ = std::max(progress_at_, now);
    of(direction::write).active_at = std::max(of(direction::write).active_at, now);
  }
  // A stall may have put off the first sample. Leave time for a second, if time is the kernel's
  // too.
  if (queue_ == queue::unsampled && *bytes != 0 && !clock_.is_virtual()) {
    side& writing = of(direction::write);
    if (writing.idle != duration::zero())
      writing.active_at =
          std::max(writing.active_at, later_by(now, (writing.idle / 8) - writing.idle));
    progress_at_ = std::max(progress_at_, later_by(now, (shared_idle_ / 8) - shared_idle_));
  }
  unsent_ = *bytes;
  sampled_at_ = now;
  queue_ = unsent_ == 0 ? queue::empty : queue::sampled;
}

}  // namespace tickwheel::detail
