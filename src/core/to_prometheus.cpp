#include <tickwheel/to_prometheus.hpp>

#include <spdlog/fmt/fmt.h>

#include <algorithm>
#include <array>
#include <set>
#include <stdexcept>
#include <string_view>

namespace tickwheel {
namespace {

std::string escaped(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (c == '\\' || c == '"' || c == '\n') out += '\\';
    out += c == '\n' ? 'n' : c;
  }
  return out;
}

bool is_label_name(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto allowed = [&](char c) {
    return c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c);
  };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(name, allowed) &&
         !name.starts_with("__") && name != "le";
}

/// `a="1",b="2"`, without braces.
std::string render(const metric_labels& labels) {
  std::string out;
  std::set<std::string_view> seen;
  for (const auto& [name, value] : labels) {
    if (!is_label_name(name) || !seen.insert(name).second) {
      throw std::invalid_argument(
          fmt::format("tickwheel: the label name \"{}\" must match [a-zA-Z_][a-zA-Z0-9_]*, appear "
                      "once, not begin with __ and not be le",
                      escaped(name)));
    }
    out += fmt::format("{}{}=\"{}\"", out.empty() ? "" : ",", name, escaped(value));
  }
  return out;
}

std::string braced(const std::string& labels) { return labels.empty() ? "" : "{" + labels + "}"; }

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP tickwheel_{0} {2}\n# TYPE tickwheel_{0} {1}\n", name, type, help);
}

std::string histogram(const lateness_histogram& lateness, const std::string& labels) {
  std::string out;
  const auto bucket = [&](const std::string& bound, std::uint64_t count) {
    out += fmt::format("tickwheel_lateness_seconds_bucket{{{}{}le=\"{}\"}} {}\n", labels,
                       labels.empty() ? "" : ",", bound, count);
  };
  for (std::chrono::microseconds bound(128); bound < std::chrono::seconds(20); bound *= 2) {
    bucket(fmt::format("{:.6f}", std::chrono::duration<double>(bound).count()),
           lateness.count_within(bound));
  }
  bucket("+Inf", lateness.count());
  return out + fmt::format(
                   "tickwheel_lateness_seconds_sum{0} {1:.6f}\n"
                   "tickwheel_lateness_seconds_count{0} {2}\n",
                   braced(labels), lateness.sum().count(), lateness.count());
}

}  // namespace

std::string to_prometheus(std::span<const std::pair<wheel_stats, metric_labels>> services) {
  std::string out;
  const auto metric = [&](std::string_view name, auto field, std::string_view help) {
    out += heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const auto& [stats, labels] : services) {
      out += fmt::format("tickwheel_{}{} {}\n", name, braced(render(labels)), stats.*field);
    }
  };
  metric("pending", &wheel_stats::pending, "Waits that have neither fired nor been cancelled.");
  metric("pending_peak", &wheel_stats::peak, "The most waits that were pending at once.");
  metric("fired_total", &wheel_stats::fired, "Deadlines delivered.");
  metric("cancelled_total", &wheel_stats::cancelled, "Waits that ended before firing.");
  metric("refused_total", &wheel_stats::refused, "Waits turned away by the pending cap.");
  metric("wakeups_total", &wheel_stats::wakeups, "Wake-ups of the service.");
  metric("rearms_total", &wheel_stats::rearms, "Times that the system timer was set.");
  metric("cascade_moves_total", &wheel_stats::cascade_moves, "Timers moved between slots.");
  out += heading("lateness_seconds", "histogram", "Time from a deadline to its delivery.");
  for (const auto& [stats, labels] : services) out += histogram(stats.lateness, render(labels));
  return out;
}

std::string to_prometheus(const wheel_stats& stats, const metric_labels& labels) {
  return to_prometheus(std::array{std::pair{stats, labels}});
}

}  // namespace tickwheel
