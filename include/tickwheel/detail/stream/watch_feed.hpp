#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <memory>

namespace tickwheel {
class idle_watch;
}

namespace tickwheel::detail {

struct stream_activity;

/// Turns what a stream learns of its peer into the touches of a watch.
///
/// The kernel of a peer that has frozen still accepts a ping. So the taking of our bytes is a sign
/// of life, as a read is, only if the peer had to make room for them.
class watch_feed {
 public:
  /// Off.
  watch_feed() = default;

  /// Off unless `watch` is active.
  watch_feed(idle_watch& watch, time_point now);

  [[nodiscard]] bool on() const noexcept { return activity_ != nullptr; }

  /// When to sample the send queue, if it is in use. A peer that is sending needs no sample.
  [[nodiscard]] time_point sample_at() const noexcept { return sample_at_; }

  // These need it to be on.

  void note_read(time_point now) noexcept;
  void note_written() noexcept;

  /// Turns it off if the watch has ended.
  void note_sample(bool moved, bool held_back, time_point now) noexcept;

 private:
  void put_off_sample(time_point now) noexcept;

  std::shared_ptr<stream_activity> activity_;
  time_point sample_at_ = never;
  bool held_back_ = false;  // At the last sample.
};

}  // namespace tickwheel::detail
