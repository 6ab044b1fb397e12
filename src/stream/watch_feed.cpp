#include <tickwheel/detail/stream/watch_feed.hpp>

#include <tickwheel/idle_watch.hpp>

namespace tickwheel::detail {

watch_feed::watch_feed(idle_watch& watch, time_point now)
    : activity_(watch.watch_ ? watch.reaper_->share_with_stream(*watch.watch_) : nullptr) {
  if (on()) put_off_sample(now);
}

void watch_feed::note_read(time_point now) noexcept {
  activity_->last_read.raise_to(activity_->owner->activity_now());
  put_off_sample(now);
}

void watch_feed::note_written() noexcept {
  activity_->last_write.raise_to(activity_->owner->activity_now());
}

void watch_feed::note_sample(bool moved, bool held_back, time_point now) noexcept {
  if (activity_->ended.load(std::memory_order_relaxed)) {
    *this = {};
    return;
  }
  const bool was_held_back = std::exchange(held_back_, held_back);
  if (moved && (was_held_back || held_back)) {
    note_read(now);
    note_written();
  }
  put_off_sample(now);
}

void watch_feed::put_off_sample(time_point now) noexcept {
  sample_at_ = later_by(now, activity_->owner->sample_interval());
}

}  // namespace tickwheel::detail
