#include <tickwheel/detail/core/wall_clock.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

constexpr duration between_checks = std::chrono::seconds(1);

/// Two clocks cannot be read at one moment, so a smaller change of their offset is no step.
constexpr duration least_step = std::chrono::milliseconds(1);

duration plus(duration a, duration b) noexcept {
  return later_by(time_point(a), b).time_since_epoch();
}

duration machine_wall_time() noexcept {
  return std::chrono::system_clock::now().time_since_epoch();
}

}  // namespace

wall_time wall_clock::now() const noexcept {
  const duration base =
      steady_.is_virtual() ? steady_.now().time_since_epoch() : machine_wall_time();
  return wall_time(std::min(plus(base, shift_.load()), duration::max() - duration(1)));
}

void wall_clock::step(duration by) noexcept {
  shift_ = plus(shift_.load(), by);
  // Virtual time needs no other checks.
  if (steady_.is_virtual()) next_check_ = time_point::min();
}

// The wall clock is read first, so that an error makes a deadline late.
duration wall_clock::measure_offset() const noexcept {
  const time_point wall(now().time_since_epoch());
  return between(wall, steady_.now());
}

time_point wall_clock::steady_time_of(wall_time when) const noexcept {
  return when == wall_time::max() ? never
                                  : later_by(time_point(when.time_since_epoch()), measure_offset());
}

time_point wall_clock::follow(wall_deadline& deadline, timer_entry& entry) noexcept {
  if (deadline.when == wall_time::max()) {
    forget(deadline);
    return never;
  }
  if (watched_.empty() && outdated_.empty()) {
    offset_ = measure_offset();
    next_check_ = steady_.is_virtual() ? never : steady_.now() + between_checks;
  }
  if (std::exchange(deadline.entry, &entry) == nullptr) watched_.push_back(deadline);
  const time_point when(deadline.when.time_since_epoch());
  if (steady_.has_passed(later_by(when, offset_)) && now() < deadline.when) {
    offset_ = std::max(offset_, measure_offset());
    return std::max(later_by(when, offset_), later_by(steady_.now(), duration(1)));
  }
  return later_by(when, offset_);
}

void wall_clock::check(time_point steady_now) noexcept {
  if (steady_now < next_check_ || (watched_.empty() && outdated_.empty())) return;
  next_check_ = steady_.is_virtual() ? never : steady_now + between_checks;
  const duration measured = measure_offset();
  const bool stepped_forward =
      plus(measured, steady_.is_virtual() ? duration() : least_step) < offset_;
  if (stepped_forward) outdated_.take_all(watched_);
  if (stepped_forward || steady_.is_virtual()) offset_ = measured;
}

timer_entry* wall_clock::next_outdated() noexcept {
  if (outdated_.empty()) return nullptr;
  auto& deadline = outdated_.front<wall_deadline>();
  deadline.unlink();
  watched_.push_back(deadline);
  return deadline.entry;
}

}  // namespace tickwheel::detail
