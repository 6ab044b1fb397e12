#pragma once

#include <tickwheel/detail/core/activity_stamp.hpp>
#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/stream/rate_meter.hpp>
#include <tickwheel/error.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

namespace tickwheel::detail {

enum class direction : std::uint8_t { read, write };
inline constexpr std::array both_directions{direction::read, direction::write};

/// When the operations of one stream run out of time. It does no I/O, and has no lock.
///
/// A write completes only once the kernel's queue has much room, so a slow peer can look idle.
/// While a write is blocked, that queue is therefore sampled eight times in each idle limit, and
/// any change counts as progress.
class stream_limits {
 public:
  explicit stream_limits(const wheel_clock& clock) noexcept : clock_(clock) {}

  /// Zero turns an idle limit off. A pending operation starts afresh.
  void set_idle(direction way, duration limit) noexcept;
  void set_shared_idle(duration limit) noexcept;
  void set_deadline(direction way, time_point when) noexcept { of(way).deadline = when; }

  /// Starts afresh. Throws `std::invalid_argument`, and changes nothing, if `rate` is out of range.
  void set_min_rate(direction way, const min_rate& rate);

  /// Takes the limits of `other`, which is on the same wheel.
  void copy_settings(const stream_limits& other);

  /// Null unless that direction has a minimum rate.
  [[nodiscard]] rate_meter* meter(direction way) const noexcept {
    if (!meters_) [[likely]] {
      return nullptr;
    }
    rate_meter& found = (*meters_)[static_cast<std::size_t>(way)];
    return found.on() ? &found : nullptr;
  }

  [[nodiscard]] bool past_deadline(direction way) const noexcept {
    return clock_.has_passed(of(way).deadline);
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
    state.active_at = transfers && limited ? activity_time(clock_, margin_) : never;
    state.transfers = transfers;
    if (way == direction::write && queue_ != queue::unknowable) queue_ = queue::unsampled;
    if (rate_meter* rate = running_meter(way); rate != nullptr && !overlaps) {
      rate->note_start(clock_.now());
    }
  }

  void note_end(direction way, bool succeeded, std::size_t bytes) noexcept {
    if (succeeded && shared_idle_ != duration::zero()) {
      progress_at_ = activity_time(clock_, margin_);
    }
    rate_meter* const rate = running_meter(way);
    if (rate == nullptr) return;
    if (way == direction::read) return rate->note_read(bytes, clock_.now());
    rate->note_written(bytes, clock_.now());
  }

  // Of a direction that has an operation pending:

  /// When to call `note_waiting`, and then to see whether it is `due`.
  [[nodiscard]] time_point look_at(direction way) const noexcept {
    const rate_meter* const rate = running_meter(way);
    return std::min({due(way), sample_at(way), rate != nullptr ? rate->check_at() : never});
  }

  /// Whether `note_waiting` has a use for the size of the kernel's send queue.
  [[nodiscard]] bool needs_unsent(direction way) const noexcept {
    return sample_at(way) != never || (way == direction::write && running_meter(way) != nullptr);
  }

  /// It was still pending at `when`. No `unsent` means that the platform cannot tell.
  void note_waiting(direction way, time_point when, std::optional<std::size_t> unsent) noexcept;

  [[nodiscard]] time_point due(direction way) const noexcept {
    const rate_meter* const rate = running_meter(way);
    return std::min({idle_at(way), of(way).deadline, rate != nullptr ? rate->due() : never});
  }

  /// It is due. Returns the limit that passed first.
  [[nodiscard]] error expire(direction way) noexcept;

 private:
  enum class queue : std::uint8_t { empty, unsampled, sampled, unknowable };

  struct side {
    time_point deadline = never;
    time_point active_at = never;
    duration idle{};
    bool transfers = false;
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
    if (queue_ == queue::empty || queue_ == queue::unknowable) return never;
    const duration own = way == direction::write ? of(way).idle : duration::zero();
    const duration limit = shorter(own, shared_idle_);
    if (limit == duration::zero()) return never;
    return later_by(std::max(of(way).active_at, sampled_at_), (limit / 8) + duration(1));
  }

  [[nodiscard]] rate_meter* running_meter(direction way) const noexcept {
    rate_meter* const rate = meter(way);
    return rate != nullptr && of(way).transfers ? rate : nullptr;
  }

  void note_unsent(std::optional<std::size_t> bytes, time_point now) noexcept;
  void update_margin() noexcept;
  void restart(direction way) noexcept;

  const wheel_clock& clock_;
  std::array<side, 2> sides_{};
  std::unique_ptr<std::array<rate_meter, 2>> meters_;  // Made when a rate is first set.
  duration margin_{};
  duration shared_idle_{};
  time_point sampled_at_ = time_point::min();
  queue queue_ = queue::empty;
  time_point progress_at_ = time_point::min();
  std::size_t unsent_ = 0;
};

}  // namespace tickwheel::detail
