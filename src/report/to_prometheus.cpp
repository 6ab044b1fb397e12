#include <tickwheel/to_prometheus.hpp>

#include "../support/concat.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <stdexcept>
#include <string_view>

namespace tickwheel {
namespace {

using detail::concat;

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
  return !name.empty() && !is_digit(name.front()) &&
         std::all_of(name.begin(), name.end(), allowed) && !name.starts_with("__") && name != "le";
}

/// The bytes at the front of `text` that make a UTF-8 character, or the start of one.
struct utf8_prefix {
  std::size_t size;
  bool whole;
};

/// Follows the Unicode Standard's table of well-formed byte sequences.
utf8_prefix first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0xc2 || lead > 0xf4) return {.size = 1, .whole = lead < 0x80};
  // The second byte's range rules out overlong forms, surrogates, and what is past U+10FFFF.
  int least = 0x80;
  int most = 0xbf;
  if (lead == 0xe0) least = 0xa0;
  if (lead == 0xed) most = 0x9f;
  if (lead == 0xf0) least = 0x90;
  if (lead == 0xf4) most = 0x8f;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  std::size_t size = 1;
  for (; size < length && size < text.size(); ++size) {
    const int byte = static_cast<unsigned char>(text[size]);
    if (byte < least || byte > most) break;
    least = 0x80;
    most = 0xbf;
  }
  return {.size = size, .whole = size == length};
}

/// Prometheus refuses a whole page for one byte that is not UTF-8.
std::string as_utf8(std::string_view text) {
  constexpr std::string_view replacement = "\xef\xbf\xbd";
  std::string out;
  while (!text.empty()) {
    const utf8_prefix first = first_character(text);
    out += first.whole ? text.substr(0, first.size) : replacement;
    text.remove_prefix(first.size);
  }
  return out;
}

/// `a="1",b="2"`, without braces.
std::string render(std::span<const metric_labels::value_type> labels) {
  std::string out;
  std::set<std::string_view> seen;
  for (const auto& [name, value] : labels) {
    if (!is_label_name(name) || !seen.insert(name).second) {
      throw std::invalid_argument(concat(
          "tickwheel: the label name \"", escaped(name),
          "\" must match [a-zA-Z_][a-zA-Z0-9_]*, appear once, not begin with __ and not be le"));
    }
    out += concat(out.empty() ? "" : ",", name, "=\"", escaped(as_utf8(value)), "\"");
  }
  return out;
}

std::string braced(const std::string& labels) { return labels.empty() ? "" : "{" + labels + "}"; }

/// To Prometheus, order means nothing, and an empty label is no label.
void require_distinct(std::span<const detail::labelled_stats> services) {
  std::set<metric_labels> seen;
  for (const auto& service : services) {
    metric_labels labels(service.labels.begin(), service.labels.end());
    const std::string as_given = render(labels);
    std::erase_if(labels, [](const auto& label) { return label.second.empty(); });
    for (auto& label : labels) label.second = as_utf8(label.second);
    std::sort(labels.begin(), labels.end());
    if (!seen.insert(std::move(labels)).second) {
      throw std::invalid_argument("tickwheel: two services have the labels {" + as_given +
                                  "}; give each a label of its own, or Prometheus drops one");
    }
  }
}

std::string heading(std::string_view name, std::string_view type, std::string_view help) {
  return concat("# HELP tickwheel_", name, " ", help, "\n# TYPE tickwheel_", name, " ", type, "\n");
}

std::string in_seconds(std::chrono::duration<double> time) {
  return detail::to_text(time.count(), std::chars_format::fixed, 6);
}

std::string histogram(const lateness_histogram& lateness, const std::string& labels) {
  std::string out;
  const auto bucket = [&](const std::string& bound, std::uint64_t count) {
    out += concat("tickwheel_lateness_seconds_bucket{", labels, labels.empty() ? "" : ",", "le=\"",
                  bound, "\"} ", count, "\n");
  };
  for (std::chrono::microseconds bound(128); bound < std::chrono::seconds(20); bound *= 2) {
    bucket(in_seconds(bound), lateness.count_within(bound));
  }
  bucket("+Inf", lateness.count());
  out += concat("tickwheel_lateness_seconds_sum", braced(labels), " ", in_seconds(lateness.sum()),
                "\n");
  return out +
         concat("tickwheel_lateness_seconds_count", braced(labels), " ", lateness.count(), "\n");
}

}  // namespace

std::string detail::render_prometheus(std::span<const labelled_stats> services) {
  require_distinct(services);
  std::string out;
  const auto metric = [&](std::string_view name, auto field, std::string_view help) {
    out += heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    for (const auto& [stats, labels] : services) {
      out += concat("tickwheel_", name, braced(render(labels)), " ", stats.*field, "\n");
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
  std::string lags;
  for (const auto& [stats, labels] : services) {
    if (!stats.lag) continue;
    lags +=
        concat("tickwheel_lag_seconds", braced(render(labels)), " ", in_seconds(*stats.lag), "\n");
  }
  if (!lags.empty()) {
    out += heading("lag_seconds", "gauge", "How far behind the loop has been lately.") + lags;
  }
  out += heading("lateness_seconds", "histogram", "Time from a deadline to its delivery.");
  for (const auto& [stats, labels] : services) out += histogram(stats.lateness, render(labels));
  return out;
}

}  // namespace tickwheel
