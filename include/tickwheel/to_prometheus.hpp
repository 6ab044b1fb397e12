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

/// Renders `stats` in the Prometheus text format, as metrics named `tickwheel_*`.
///
/// Throws `std::invalid_argument` for a label name that is malformed, reserved or repeated.
std::string to_prometheus(const wheel_stats& stats, const metric_labels& labels = {});

/// Renders several services in one page, told apart by their labels. Also throws if two have the
/// same labels.
std::string to_prometheus(std::span<const std::pair<wheel_stats, metric_labels>> services);

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
