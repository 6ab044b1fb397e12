#pragma once

#include <tickwheel/detail/support/time.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>

namespace tickwheel::detail {

/// The time that a round may take, used up in steps: a delivery, or the move of one timer. It reads
/// no clock, but says when its owner should.
///
/// Virtual time stands still meanwhile, so there each step counts as a microsecond. That keeps runs
/// repeatable.
class time_slice {
 public:
  static constexpr duration nominal_step = std::chrono::microseconds(1);

  explicit time_slice(bool is_virtual) noexcept : is_virtual_(is_virtual) {}

  void begin(time_point now, duration length) noexcept {
    read_at_ = now;
    length_ = length;
    used_ = {};
    stride_ = until_reading_ = 1;
  }

  [[nodiscard]] bool over() const noexcept { return used_ >= length_; }
  [[nodiscard]] duration used() const noexcept { return used_; }
  void end() noexcept { length_ = {}; }

  /// How many steps to take at one go, if they are known to be short.
  [[nodiscard]] std::size_t chunk() const noexcept {
    constexpr std::size_t most = 256;
    if (!is_virtual_ || over()) return most;
    return std::clamp<std::size_t>(static_cast<std::size_t>((length_ - used_) / nominal_step), 1,
                                   most);
  }

  /// Returns whether it is time to call `note_time`.
  [[nodiscard]] bool spend(std::size_t steps) noexcept {
    if (is_virtual_) {
      used_ += nominal_step * static_cast<duration::rep>(steps);
      return true;
    }
    until_reading_ -= std::min(steps, until_reading_);
    return until_reading_ == 0;
  }

  /// The clock costs a fifth of a short step, so it is read less often while steps are short.
  void note_time(time_point now) noexcept {
    if (is_virtual_) return;
    const duration taken = now - read_at_;
    read_at_ = now;
    used_ += taken;
    stride_ = taken < std::chrono::microseconds(16) ? std::min<std::size_t>(2 * stride_, 32) : 1;
    until_reading_ = stride_;
  }

 private:
  time_point read_at_;
  duration length_{};
  duration used_{};
  std::size_t stride_ = 1;
  std::size_t until_reading_ = 1;
  bool is_virtual_;
};

}  // namespace tickwheel::detail
