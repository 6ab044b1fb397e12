#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/reaper/reaper.hpp>

#include <utility>

namespace tickwheel {
namespace detail {
class watch_feed;
}

/// One connection's place in an `idle_reaper`. Dropping it ends the watch.
///
/// Touch it as data moves, or leave that to a stream's `touch_on_progress`.
/// It may outlive the reaper. An empty or ended one can still be touched, to no effect.
///
/// Thread safety: the touches are safe from any thread, beside anything but a move, `reset` or
/// destruction. They take no lock and allocate nothing, so this holds even with
/// `wheel_options::single_threaded` or Asio's locking off.
class idle_watch {
 public:
  /// Watches nothing; `idle_reaper::watch` makes one that does.
  idle_watch() noexcept = default;

  /// The watch moves along, and `other` is left empty.
  idle_watch(idle_watch&& other) noexcept { take(other); }

  /// Ends this watch, and takes that of `other`.
  idle_watch& operator=(idle_watch&& other) noexcept {
    if (this == &other) return *this;
    const idle_watch old(std::move(*this));
    take(other);
    return *this;
  }

  idle_watch(const idle_watch&) = delete;             ///< Move-only.
  idle_watch& operator=(const idle_watch&) = delete;  ///< Move-only.

  /// Ends the watch, as `reset` does.
  ~idle_watch() { reset(); }

  /// Starts the reader-idle and all-idle limits afresh.
  void touch_read() noexcept {
    if (watch_) stamps_.last_read.raise_to(reaper_->activity_now());
  }

  /// Starts the writer-idle and all-idle limits afresh.
  void touch_write() noexcept {
    if (watch_) stamps_.last_write.raise_to(reaper_->activity_now());
  }

  /// Counts as a read and a write.
  void touch() noexcept {
    if (!watch_) return;
    const auto now = reaper_->activity_now();
    stamps_.last_read.raise_to(now);
    stamps_.last_write.raise_to(now);
  }

  /// Ends the watch. If called on the connection's executor, no callback starts afterwards.
  void reset() noexcept {
    if (const auto watch = std::move(watch_)) watch->owner().remove(*watch);
  }

  /// Whether a callback can still come.
  [[nodiscard]] bool active() const noexcept { return watch_ && watch_->owner().contains(*watch_); }

  /// The connection's age and silence, for a watch of another reaper to go on from. A watch that a
  /// limit has ended still knows them. An empty one gives those of a new connection.
  [[nodiscard]] idle_history history() const noexcept {
    return watch_ ? reaper_->history_of(*watch_) : idle_history();
  }

 private:
  friend class idle_reaper;
  friend class detail::watch_feed;

  explicit idle_watch(detail::watched* adopted) noexcept
      : watch_(adopted, false), reaper_(&adopted->owner()) {}

  void take(idle_watch& other) noexcept {
    watch_ = std::move(other.watch_);
    reaper_ = other.reaper_;
    if (watch_) reaper_->move_stamps(*watch_, stamps_);
  }

  boost::intrusive_ptr<detail::watched> watch_;
  detail::reaper* reaper_ =
      nullptr;  // The watch's owner, here so that a touch need not look there.
  detail::activity stamps_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
