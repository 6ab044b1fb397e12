#include <tickwheel/detail/report/pending_report.hpp>

#include <tickwheel/detail/support/require.hpp>

#include "../support/concat.hpp"
#include "../support/printable.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <vector>

namespace tickwheel::detail {
namespace {

constexpr std::size_t most_rows = 20;
constexpr std::size_t longest_path = 120;

constexpr std::array<std::string_view, 13> tool_names{
    "wheel_timer",    "steady_timer", "wall_timer", "idle_timer", "async_sleep",
    "wheel_ticker",   "delay_queue",  "timeout",    "stream",     "idle_reaper",
    "task_scheduler", "expiring_map", "lag_monitor"};
static_assert(tool_names.size() == static_cast<std::size_t>(tool::lag_monitor) + 1);

std::string place(std::string_view word, call_site site) {
  if (!site.known()) return {};
  const std::string_view path = site.file();
  std::size_t cut = path.size() - std::min(path.size(), longest_path);
  // At a separator, and so not within a character.
  if (cut != 0) cut = std::min(path.find_first_of("/\\", cut), path.size());
  return concat(word, cut == 0 ? " " : " ...", printable(path.substr(cut)), ":", site.line());
}

std::string title_of(const origin& source, bool background) {
  return concat(tool_names.at(static_cast<std::size_t>(source.kind)),
                background ? " (background)" : "", place(" at", source.called_at),
                place(", made at", source.made_at));
}

std::string time_to(time_point deadline, time_point now) {
  if (deadline == never) return "never";
  return deadline <= now ? "now" : "in " + describe(between(now, deadline));
}

}  // namespace

std::string pending_report(std::span<const pending_group> groups, std::size_t due, time_point now) {
  // By text, since one line of a header has another address in each translation unit.
  std::map<std::string, pending_group> by_title;
  std::size_t in_background = 0;
  for (const pending_group& each : groups) {
    by_title[title_of(each.source, each.background)].add(each.count, each.nearest, each.farthest);
    if (each.background) in_background += each.count;
  }
  std::vector<std::pair<std::string, pending_group>> rows(by_title.begin(), by_title.end());
  std::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    return a.second.count != b.second.count ? a.second.count > b.second.count : a.first < b.first;
  });
  std::size_t total = due;
  std::size_t left_out = 0;
  std::string text;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [title, waits] = rows[i];
    total += waits.count;
    if (i >= most_rows) {
      left_out += waits.count;
      continue;
    }
    text += concat("  ", waits.count, " x ", title, ": nearest ", time_to(waits.nearest, now),
                   ", farthest ", time_to(waits.farthest, now), "\n");
  }
  if (left_out != 0) {
    text += concat("  ", left_out, " in ", rows.size() - most_rows, " smaller group(s)\n");
  }
  if (due != 0) text += concat("  ", due, " due, and being delivered\n");
  if (total == 0) return "nothing is pending\n";
  const std::string of_those =
      in_background == 0 ? "" : concat(", ", in_background, " in the background");
  return concat(total, " pending", of_those, "\n", text);
}

}  // namespace tickwheel::detail
