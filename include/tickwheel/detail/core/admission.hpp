#pragma once

#include <tickwheel/detail/core/event_loop.hpp>
#include <tickwheel/detail/report/counters.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

namespace tickwheel::detail {

/// Counts the pending waits: refuses those past the cap, and keeps `run()` alive for the others.
class admission {
 public:
  /// A `cap` of zero is none.
  admission(std::size_t cap, counters& counts, event_loop& loop) noexcept
      : cap_(cap == 0 ? std::numeric_limits<std::uint64_t>::max() : cap),
        counts_(counts),
        loop_(loop) {}

  [[nodiscard]] std::uint64_t pending() const noexcept { return counts_.pending.get(); }

  /// Counts one more wait, or returns false. Only one that is `capped` can be refused.
  [[nodiscard]] bool admit(bool capped = true) noexcept {
    const std::uint64_t before = pending();
    if (before >= routine_below_) [[unlikely]] {
      if (before >= cap_ && capped) {
        counts_.refused.add();
        return false;
      }
      counts_.peak.raise_to(before + 1);
      hold_work();
      routine_below_ = std::min(counts_.peak.get(), cap_);
    }
    counts_.pending.set(before + 1);
    return true;
  }

  void leave() noexcept {
    BOOST_ASSERT(pending() != 0);
    counts_.pending.set(pending() - 1);
  }

  /// A pending wait that is away on its executor keeps that running, and needs no work here.
  void note_away(bool away) noexcept {
    away ? ++away_ : --away_;
    note_background(away);
  }

  /// Nor does one in the background.
  void note_background(bool background) noexcept { background ? ++workless_ : --workless_; }

  [[nodiscard]] std::uint64_t needing_work() const noexcept { return pending() - workless_; }

  [[nodiscard]] bool any_away() const noexcept { return away_ != 0; }

  /// Holds work for a warning, too, until a tick has logged it.
  void note_warning(bool unlogged) noexcept {
    warning_ = unlogged;
    if (unlogged) hold_work();
  }

  void hold_work() noexcept {
    if (!std::exchange(holds_work_, true)) loop_.hold_work(true);
  }

  [[nodiscard]] bool holds_work() const noexcept { return holds_work_; }

  [[nodiscard]] bool holds_needless_work() const noexcept {
    return holds_work_ && pending() == workless_ && !warning_;
  }

  void release_work() noexcept {
    routine_below_ = 0;
    if (std::exchange(holds_work_, false)) loop_.hold_work(false);
  }

 private:
  // Fewer pending waits than this are under the cap, set no peak, and have their work held.
  std::uint64_t routine_below_ = 0;
  std::uint64_t workless_ = 0;
  std::uint64_t away_ = 0;
  std::uint64_t cap_;
  counters& counts_;
  event_loop& loop_;
  bool holds_work_ = false;
  bool warning_ = false;
};

}  // namespace tickwheel::detail
