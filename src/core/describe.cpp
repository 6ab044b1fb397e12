// `describe_pending`: walks the wheels a little at a time.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/report/pending_report.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

namespace tickwheel::detail {

std::string engine::describe_pending() {
  const std::lock_guard one_walk_at_a_time(describing_);
  std::map<std::pair<origin_id, bool>, pending_group> found;
  std::size_t counted = 0;
  const auto note = [&](origin_id id, bool background, time_point deadline) {
    found[{id, background}].add(1, deadline, deadline);
    ++counted;
  };

  held_lock held = lock();
  flush_buffers(held);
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
    if (steps % steps_under_lock == 0) mutex_.let_others_in();
  }
  const std::size_t elsewhere = std::min<std::size_t>(pending, admission_.pending());
  std::vector<pending_group> groups;
  for (auto& [key, group] : found) {
    group.source = origins_.at(key.first);
    group.background = key.second;
    groups.push_back(group);
  }
  held.unlock();
  return pending_report(groups, elsewhere - std::min(elsewhere, counted), clock_.now());
}

}  // namespace tickwheel::detail
