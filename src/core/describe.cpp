// `describe_pending`: walks the wheels a little at a time, and puts what it finds into words.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/require.hpp>

#include "../support/concat.hpp"
#include "../support/printable.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <string_view>
#include <tuple>
#include <vector>

namespace tickwheel::detail {
namespace {

constexpr std::size_t most_rows = 20;
constexpr std::size_t longest_path = 120;
constexpr std::size_t entries_under_lock = 256;

constexpr std::array<std::string_view, 13> tool_names{
    "wheel_timer",    "steady_timer", "wall_timer", "idle_timer", "async_sleep",
    "wheel_ticker",   "delay_queue",  "timeout",    "stream",     "idle_reaper",
    "task_scheduler", "expiring_map", "lag_monitor"};
static_assert(tool_names.size() == static_cast<std::size_t>(tool::lag_monitor) + 1);

struct group {
  void add(const group& more) noexcept {
    count += more.count;
    nearest = std::min(nearest, more.nearest);
    farthest = std::max(farthest, more.farthest);
  }

  std::size_t count = 0;
  time_point nearest = never;
  time_point farthest = time_point::min();
};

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

std::string in_words(const std::map<std::string, group>& groups, std::size_t elsewhere,
                     std::size_t in_background, time_point now) {
  std::vector<std::pair<std::string, group>> rows(groups.begin(), groups.end());
  std::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) {
    return a.second.count != b.second.count ? a.second.count > b.second.count : a.first < b.first;
  });
  std::size_t total = elsewhere;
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
  if (elsewhere != 0) text += concat("  ", elsewhere, " due, and being delivered\n");
  if (total == 0) return "nothing is pending\n";
  const std::string of_those =
      in_background == 0 ? "" : concat(", ", in_background, " in the background");
  return concat(total, " pending", of_those, "\n", text);
}

}  // namespace

std::string engine::describe_pending() {
  const std::lock_guard one_walk_at_a_time(describing_);
  std::map<std::pair<origin_id, bool>, group> found;
  std::size_t counted = 0;
  std::size_t in_background = 0;
  const auto note = [&](origin_id id, bool background, time_point deadline) {
    found[{id, background}].add({1, deadline, deadline});
    ++counted;
    if (background) ++in_background;
  };

  held_lock held = lock();
  const std::size_t pending = admission_.pending();
  schedule_.begin_walk();
  // Entries that come meanwhile must not keep it going for ever.
  for (std::size_t steps = 1; counted < pending && !closed_; ++steps) {
    timer_entry* const entry = schedule_.walk();
    if (entry == nullptr) break;
    const time_point deadline = entry->kind == entry_kind::fixed
                                    ? entry->expiry
                                    : std::max(entry->expiry, current_deadline(*entry));
    if (entry->kind == entry_kind::alarm && static_cast<alarm*>(entry)->enrolled()) {
      const auto& pending_alarm = static_cast<const alarm&>(*entry);
      note(pending_alarm.source(origins_), pending_alarm.background(), deadline);
    }
    for (wait_op* op = entry->waits; op != nullptr; op = entry->after(*op))
      note(op->source, false, deadline);
    if (steps % entries_under_lock == 0) mutex_.let_others_in();
  }
  const std::size_t elsewhere = std::min<std::size_t>(pending, admission_.pending());
  std::vector<std::tuple<origin, bool, group>> sources;
  sources.reserve(found.size());
  for (const auto& [key, waits] : found) {
    sources.emplace_back(origins_.at(key.first), key.second, waits);
  }
  held.unlock();

  // By text, since one line of a header has another address in each translation unit.
  std::map<std::string, group> groups;
  for (const auto& [source, background, waits] : sources) {
    groups[title_of(source, background)].add(waits);
  }
  return in_words(groups, elsewhere - std::min(elsewhere, counted), in_background, clock_.now());
}

}  // namespace tickwheel::detail
