#include <tickwheel/to_prometheus.hpp>

#include "../support/format.hpp"

#include <algorithm>
#include <array>
#include <bit>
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

bool is_utf8(std::string_view text) {
  constexpr std::array<char32_t, 5> least_of_length{0, 0, 0x80, 0x800, 0x10000};
  while (!text.empty()) {
    const auto lead = static_cast<unsigned char>(text.front());
    const auto length = static_cast<std::size_t>(std::countl_one(lead));
    if (length == 1 || length > 4 || length > text.size()) return false;
    char32_t code = lead & (0x7fU >> length);
    for (std::size_t i = 1; i < length; ++i) {
      const auto byte = static_cast<unsigned char>(text[i]);
      if (std::countl_one(byte) != 1) return false;
      code = (code << 6U) | (byte & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    if (code < least_of_length.at(length) || code > 0x10ffff || surrogate) return false;
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return true;
}

/// `a="1",b="2"`, without braces.
std::string render(const metric_labels& labels) {
  std::string out;
  std::set<std::string_view> seen;
  for (const auto& [name, value] : labels) {
    if (!is_label_name(name) || !seen.insert(name).second) {
      throw std::invalid_argument(detail::fmt_lib::format(
          "tickwheel: the label name \"{}\" must match [a-zA-Z_][a-zA-Z0-9_]*, appear "
          "once, not begin with __ and not be le",
          escaped(name)));
    }
    if (!is_utf8(value)) {
      throw std::invalid_argument("tickwheel: the value of the label " + name +
                                  " is not UTF-8, so Prometheus would refuse the whole page");
    }
    out += detail::fmt_lib::format("{}{}=\"{}\"", out.empty() ? "" : ",", name, escaped(value));
  }
  return out;
}

std::string braced(const std::string& labels) { return labels.empty() ? "" : "{" + labels + "}"; }

/// To Prometheus, order means nothing, and an empty label is no label.
void require_distinct(std::span<const std::pair<wheel_stats, metric_labels>> services) {
  std::set<metric_labels> seen;
  for (const auto& service : services) {
    metric_labels labels = service.second;
    const std::string as_given = render(labels);
    std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
    std::ranges::sort(labels);
    if (!seen.insert(std::move(labels)).second) {
      throw std::invalid_argument("tickwheel: two services have the labels {" + as_given +
                                  "}; give each a label of its own, or Prometheus drops one");
    }
  }
}

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return detail::fmt_lib::format("# HELP tickwheel_{0} {2}\n# TYPE tickwheel_{0} {1}\n", name, type,
                                 help);
}

std::string histogram(const lateness_histogram& lateness, const std::string& labels) {
  std::string out;
  const auto bucket = [&](const std::string& bound, std::uint64_t count) {
    out += detail::fmt_lib::format("tickwheel_lateness_seconds_bucket{{{}{}le=\"{}\"}} {}\n",
                                   labels, labels.empty() ? "" : ",", bound, count);
  };
  for (std::chrono::microseconds bound(128); bound < std::chrono::seconds(20); bound *= 2) {
    bucket(detail::fmt_lib::format("{:.6f}", std::chrono::duration<double>(bound).count()),
           lateness.count_within(bound));
  }
  bucket("+Inf", lateness.count());
  return out + detail::fmt_lib::format(
                   "tickwheel_lateness_seconds_sum{0} {1:.6f}\n"
                   "tickwheel_lateness_seconds_count{0} {2}\n",
                   braced(labels), lateness.sum().count(), lateness.count());
}

}  // namespace

std::string to_prometheus(std::span<const std::pair<wheel_stats, metric_labels>> services) {
  require_distinct(services);
  std::string out;
  const auto metric = [&](std::string_view name, auto field, std::string_view help) {
    out += heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const auto& [stats, labels] : services) {
      out += detail::fmt_lib::format("tickwheel_{}{} {}\n", name, braced(render(labels)),
                                     stats.*field);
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
