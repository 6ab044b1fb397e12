#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/wheel_stats.hpp>

#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tickwheel {

/// Label names and values. A value may hold any text; bytes that are not UTF-8 become U+FFFD.
using metric_labels = std::vector<std::pair<std::string, std::string>>;

namespace detail {

/// Holds no standard container, whose layout `_GLIBCXX_DEBUG` changes.
struct labelled_stats {
  const wheel_stats& stats;
  std::span<const metric_labels::value_type> labels;
};

std::string render_prometheus(std::span<const labelled_stats> services);

}  // namespace detail

/// Renders `stats` in the Prometheus text format, as metrics named `tickwheel_*`.
///
/// Throws `std::invalid_argument` for a label name that is malformed, reserved or repeated.
inline std::string to_prometheus(const wheel_stats& stats, const metric_labels& labels = {}) {
  const detail::labelled_stats service{stats, labels};
  return detail::render_prometheus({&service, 1});
}

/// Renders several services in one page, told apart by their labels. Also throws if two have the
/// same labels.
inline std::string to_prometheus(std::span<const std::pair<wheel_stats, metric_labels>> services) {
  std::vector<detail::labelled_stats> views;
  views.reserve(services.size());
  for (const auto& [stats, labels] : services) views.push_back({stats, labels});
  return detail::render_prometheus(views);
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
