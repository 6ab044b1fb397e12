#pragma once

#include <tickwheel/detail/core/activity_stamp.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/stream/rate_meter.hpp>
#include <tickwheel/detail/stream/send_queue.hpp>
#include <tickwheel/detail/stream/watch_feed.hpp>
#include <tickwheel/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>

namespace tickwheel::detail {

enum class direction : std::uint8_t { read, write };
inline constexpr std::array both_directions{direction::read, direction::write};

/// When the operations of one stream run out of time. It does no I/O, and has no lock.
///
/// One rule covers every limit: the peer has made progress when it has sent us bytes or taken ours,
/// and only time spent waiting for it counts against it.
///
/// Whether it has taken ours shows only in the kernel's send queue. That is sampled once an
/// operation has waited for an eighth of a limit, and after each further eighth, so an ordinary
/// request makes no system call.
class stream_limits {
 public:
  explicit stream_limits(const wheel_clock& clock) noexcept : clock_(&clock) {}

  /// Zero turns an idle limit off. A pending operation starts afresh.
  void set_idle(direction way, duration limit) noexcept;
  void set_shared_idle(duration limit) noexcept;
  void set_deadline(direction way, time_point when) noexcept { of(way).deadline = when; }

  /// Starts afresh. Throws `std::invalid_argument`, and changes nothing, if `rate` is out of range.
  void set_min_rate(direction way, const min_rate& rate);

  void feed(idle_watch& watch);

  /// Goes on by `clock`, which is `shift` ahead. A deadline keeps the time that it had left.
  void change_clock(const wheel_clock& clock, duration shift) noexcept;

  /// Takes the limits of `other`, which is on the same wheel.
  void copy_settings(const stream_limits& other);

  [[nodiscard]] bool past_deadline(direction way) const noexcept {
    return clock_->has_passed(of(way).deadline);
  }

  // Before a transfer starts:

  /// Whether the kernel should be asked: if the socket is empty for a read, or for a sample for a
  /// write. Writes that never wait would otherwise go on without one.
  [[nodiscard]] bool needs_evidence(direction way) const noexcept {
    return (way == direction::write && queue_.stuck()) || (extras_ && extras_need_evidence(way));
  }

  /// There is nothing to read in a receive buffer of this size.
  void note_socket_empty(std::size_t capacity) noexcept {
    meter(direction::read)->note_socket_empty(capacity);
  }

  [[nodiscard]] bool found_too_slow(direction way) const noexcept {
    const rate_meter* const rate = meter(way);
    return rate != nullptr && rate->failed();
  }

  /// Idle limits and rates apply only to an operation that `transfers`. It `overlaps` if another is
  /// pending that way.
  void note_start(direction way, bool transfers, bool overlaps = false) noexcept {
    side& state = of(way);
    const bool limited = state.idle != duration::zero() || shared_idle_ != duration::zero();
    state.active_at = transfers && limited ? activity_time(*clock_, margin_) : never;
    state.transfers = transfers;
    if (way == direction::write && transfers) queue_.note_write_started();
    if (rate_meter* rate = running_meter(way); rate != nullptr && !overlaps) {
      rate->note_start(clock_->now());
    }
  }

  void note_end(direction way, std::size_t bytes) noexcept {
    if (way == direction::write) queue_.note_written(bytes);
    if (shared_idle_ != duration::zero() && bytes != 0) {
      // A write is progress only once a sample shows that it was taken.
      (way == direction::read ? progress_at_ : of(way).active_at) = activity_time(*clock_, margin_);
    }
    if (extras_) note_end_in_extras(way, bytes);
  }

  [[nodiscard]] send_queue& queue() noexcept { return queue_; }

  /// `writing`: a write is pending.
  void note_sample(const queue_sample& sample, bool writing) noexcept;

  // Of a direction that has an operation pending:

  /// When to take a sample, call `note_waiting`, and then see whether it is `due`.
  [[nodiscard]] time_point look_at(direction way) const noexcept {
    time_point when = of(way).deadline;
    if (of(way).active_at != never) when = std::min({when, idle_at(way), sample_at(way)});
    return extras_ ? std::min(when, extras_look_at(way)) : when;
  }

  /// Whether any limit has a use for a sample.
  [[nodiscard]] bool needs_sample(direction way) const noexcept;

  /// It was still pending at `when`.
  void note_waiting(direction way, time_point when) noexcept;

  [[nodiscard]] time_point due(direction way) const noexcept;

  /// It is due. Returns the limit that passed first.
  [[nodiscard]] error expire(direction way) noexcept;

 private:
  struct side {
    time_point deadline = never;
    time_point active_at = never;  // Unless it transfers under an idle limit.
    duration idle{};
    bool transfers = false;
  };

  /// What most streams do without. Made on first use.
  struct extras {
    watch_feed feed;
    std::array<rate_meter, 2> meters;
  };

  /// Of two limits that zero turns off.
  static duration shorter(duration a, duration b) noexcept {
    return a == duration::zero() || (b != duration::zero() && b < a) ? b : a;
  }

  [[nodiscard]] side& of(direction way) noexcept { return sides_[static_cast<std::size_t>(way)]; }
  [[nodiscard]] const side& of(direction way) const noexcept {
    return sides_[static_cast<std::size_t>(way)];
  }

  [[nodiscard]] time_point idle_at(direction way) const noexcept {
    const side& state = of(way);
    const time_point own =
        state.idle == duration::zero() ? never : later_by(state.active_at, state.idle);
    if (shared_idle_ == duration::zero()) return own;
    return std::min(own, later_by(std::max(state.active_at, progress_at_), shared_idle_));
  }

  /// When to sample the kernel's queue for the sake of an idle limit.
  [[nodiscard]] time_point sample_at(direction way) const noexcept {
    const duration own = way == direction::write ? of(way).idle : duration::zero();
    const duration limit = shorter(own, shared_idle_);
    if (limit == duration::zero() || !queue_.in_use()) return never;
    return later_by(std::max(of(way).active_at, sampled_at_), (limit / 8) + duration(1));
  }

  /// Null unless that direction has a minimum rate.
  [[nodiscard]] rate_meter* meter(direction way) const noexcept {
    if (!extras_) [[likely]] {
      return nullptr;
    }
    rate_meter& found = extras_->meters[static_cast<std::size_t>(way)];
    return found.on() ? &found : nullptr;
  }

  [[nodiscard]] rate_meter* running_meter(direction way) const noexcept {
    rate_meter* const rate = meter(way);
    return rate != nullptr && of(way).transfers ? rate : nullptr;
  }

  [[nodiscard]] bool feeds_watch() const noexcept { return extras_ && extras_->feed.on(); }
  [[nodiscard]] extras& make_extras();
  [[nodiscard]] bool extras_need_evidence(direction way) const noexcept;
  [[nodiscard]] time_point extras_look_at(direction way) const noexcept;
  void note_end_in_extras(direction way, std::size_t bytes) noexcept;
  void note_taken_at_once(bool more_is_queued, time_point now) noexcept;
  void update_margin() noexcept;
  void restart(direction way) noexcept;

  const wheel_clock* clock_;
  std::array<side, 2> sides_{};
  std::unique_ptr<extras> extras_;
  duration margin_{};
  duration shared_idle_{};
  time_point sampled_at_ = time_point::min();
  time_point progress_at_ = time_point::min();
  send_queue queue_;
};

}  // namespace tickwheel::detail
