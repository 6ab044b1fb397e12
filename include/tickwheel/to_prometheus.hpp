#pragma once

#include <tickwheel/wheel_stats.hpp>

#include <span>
#include <string>
#include <utility>
#include <vector>

namespace tickwheel {

/// Label names and values. Values may hold any UTF-8 text.
using metric_labels = std::vector<std::pair<std::string, std::string>>;

/// Renders `stats` in the Prometheus text format, as metrics named `tickwheel_*`.
///
/// Throws `std::invalid_argument` for a label name that is malformed, reserved or repeated, and for
/// a value that is not UTF-8.
std::string to_prometheus(const wheel_stats& stats, const metric_labels& labels = {});

/// Renders several services in one page, told apart by their labels. Also throws if two have the
/// same labels.
std::string to_prometheus(std::span<const std::pair<wheel_stats, metric_labels>> services);

}  // namespace tickwheel
