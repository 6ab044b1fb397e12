#include <tickwheel/detail/report/lag_gauge.hpp>

namespace tickwheel::detail {

void lag_gauges::add(lag_gauge& gauge) noexcept {
  const std::lock_guard held(mutex_);
  gauges_.push_back(gauge);
}

void lag_gauges::remove(const lag_gauge& gauge) noexcept {
  const std::lock_guard held(mutex_);
  gauge.unlink();
}

std::optional<duration> lag_gauges::worst_at(time_point now) const noexcept {
  const std::lock_guard held(mutex_);
  if (gauges_.empty()) return std::nullopt;
  duration worst{};
  for (const list_node* each = gauges_.next; each != &gauges_; each = each->next) {
    worst = std::max(worst, static_cast<const lag_gauge*>(each)->at(now));
  }
  return worst;
}

}  // namespace tickwheel::detail
