#include <tickwheel/detail/stream/stream_limits.hpp>

namespace tickwheel::detail {

void stream_limits::update_margin() noexcept {
  margin_ = clock_->coarse_margin(shorter(shorter(sides_[0].idle, sides_[1].idle), shared_idle_));
  // What was stamped under a longer limit has too much margin for this one.
  const time_point latest = activity_time(*clock_, margin_);
  progress_at_ = std::min(progress_at_, latest);
  for (side& each : sides_) {
    if (each.active_at != never) each.active_at = std::min(each.active_at, latest);
  }
}

void stream_limits::restart(direction way) noexcept {
  if (of(way).transfers) of(way).active_at = activity_time(*clock_, margin_);
}

void stream_limits::set_idle(direction way, duration limit) noexcept {
  of(way).idle = limit;
  update_margin();
  restart(way);
}

void stream_limits::set_shared_idle(duration limit) noexcept {
  shared_idle_ = limit;
  update_margin();
  progress_at_ = activity_time(*clock_, margin_);
  for (const direction way : both_directions) {
    if (of(way).idle == duration::zero()) restart(way);
  }
}

stream_limits::extras& stream_limits::make_extras() {
  if (!extras_) extras_ = std::make_unique<extras>();
  return *extras_;
}

void stream_limits::set_min_rate(direction way, const min_rate& rate) {
  const rate_meter fresh(rate, clock_->now());
  if (!extras_ && !fresh.on()) return;
  rate_meter& current = make_extras().meters[static_cast<std::size_t>(way)];
  if (way == direction::write) queue_.restart_credit(current.bytes_spent());
  current = fresh;
}

void stream_limits::feed(idle_watch& watch) {
  watch_feed fresh(watch, clock_->now());
  if (extras_ || fresh.on()) make_extras().feed = std::move(fresh);
}

void stream_limits::change_clock(const wheel_clock& clock, duration shift) noexcept {
  clock_ = &clock;
  for (side& each : sides_) {
    if (each.deadline != never) each.deadline = later_by(each.deadline, shift);
  }
  sampled_at_ = progress_at_ = time_point::min();
  update_margin();
}

void stream_limits::copy_settings(const stream_limits& other) {
  if (other.extras_) make_extras() = *other.extras_;
  sides_ = other.sides_;
  shared_idle_ = other.shared_idle_;
  margin_ = other.margin_;
  queue_ = other.queue_;
}

bool stream_limits::extras_need_evidence(direction way) const noexcept {
  if (way == direction::write) return clock_->has_passed(extras_->feed.sample_at());
  const rate_meter* const rate = meter(way);
  return rate != nullptr && rate->in_doubt();
}

time_point stream_limits::extras_look_at(direction way) const noexcept {
  const time_point sample = queue_.in_use() ? extras_->feed.sample_at() : never;
  const rate_meter* const rate = running_meter(way);
  return rate != nullptr ? std::min({sample, rate->due(), rate->check_at()}) : sample;
}

void stream_limits::note_end_in_extras(direction way, std::size_t bytes) noexcept {
  if (rate_meter* const rate = running_meter(way)) {
    rate->note_end(clock_->now());
    if (way == direction::read) rate->note_read(bytes);
  }
  if (bytes == 0 || !feeds_watch()) return;
  if (way == direction::read) {
    extras_->feed.note_read(clock_->not_before_now());
  } else if (!queue_.stuck()) {
    extras_->feed.note_written();
  }
}

bool stream_limits::needs_sample(direction way) const noexcept {
  if (way == direction::write && running_meter(way) != nullptr) return true;
  return sample_at(way) != never || (feeds_watch() && queue_.in_use());
}

void stream_limits::note_sample(const queue_sample& sample, bool writing) noexcept {
  const time_point now = sampled_at_ = clock_->now();
  const bool after_write = queue_.has_new_write();
  const bool moved = queue_.note_sample(sample, writing);
  if (moved && after_write) {
    note_taken_at_once(sample.bytes != 0, now);
  } else if (moved) {
    progress_at_ = std::max(progress_at_, now);
    of(direction::write).active_at = std::max(of(direction::write).active_at, now);
  }
  if (rate_meter* const rate = meter(direction::write)) rate->note_taken(queue_.credit());
  if (feeds_watch()) extras_->feed.note_sample(moved, sample.held_back, now);
}

// What has gone by the first sample after a write is dated from that write.
void stream_limits::note_taken_at_once(bool more_is_queued, time_point now) noexcept {
  side& writing = of(direction::write);
  if (writing.active_at == never) return;
  progress_at_ = std::max(progress_at_, writing.active_at);
  // A stall may have put off this sample. Leave time for a second, if time is the kernel's too.
  if (!more_is_queued || clock_->is_virtual()) return;
  const auto an_eighth_left = [now](duration limit) { return later_by(now, (limit / 8) - limit); };
  if (writing.idle != duration::zero()) {
    writing.active_at = std::max(writing.active_at, an_eighth_left(writing.idle));
  }
  progress_at_ = std::max(progress_at_, an_eighth_left(shared_idle_));
}

void stream_limits::note_waiting(direction way, time_point when) noexcept {
  if (rate_meter* const rate = running_meter(way)) rate->note_waiting(when, clock_->now());
}

time_point stream_limits::due(direction way) const noexcept {
  const rate_meter* const rate = running_meter(way);
  return std::min({idle_at(way), of(way).deadline, rate != nullptr ? rate->due() : never});
}

error stream_limits::expire(direction way) noexcept {
  const time_point first = due(way);
  if (of(way).deadline == first) return error::timeout;
  if (idle_at(way) == first) return error::idle;
  meter(way)->fail();
  return error::too_slow;
}

}  // namespace tickwheel::detail
