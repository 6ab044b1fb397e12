#pragma once

#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/wheel/occupancy.hpp>
#include <tickwheel/detail/wheel/scouts.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace tickwheel::detail {

/// A hierarchical timing wheel over integer ticks, with no clock and no lock.
///
/// Each level keeps two turns of slots, so the next slot of the level above can be emptied into it
/// a whole turn ahead of time, and nothing that is due has to wait for a cascade.
///
/// Nodes that are inserted for the same tick expire in the order of insertion.
class wheel {
 public:
  /// Has as many levels as `last_tick` needs. Later deadlines are kept, and never expire.
  /// Preconditions: `slots >= 2`, `last_tick < 2^62`.
  wheel(std::size_t slots, tick_t last_tick);

  [[nodiscard]] tick_t now() const noexcept { return now_; }
  [[nodiscard]] std::size_t levels() const noexcept { return levels_; }
  [[nodiscard]] std::uint64_t moves() const noexcept { return moves_; }

  /// Whether no node has a deadline that can come.
  [[nodiscard]] bool idle() const noexcept { return occupied_slots_ == 0; }

  /// Returns the tick at which `advance` should next be called for this node's sake.
  tick_t insert(wheel_node& node, tick_t deadline) noexcept {
    return place(node, deadline, levels_);
  }

  void erase(const wheel_node& node) noexcept {
    if (!node.keyed()) scouts_.forget(node);
    node.unlink();
    if (node.next == node.prev && node.next != &beyond_) {
      occupied_.clear(static_cast<std::size_t>(static_cast<list*>(node.next) - slots_.data()));
      --occupied_slots_;
    }
  }

  /// To be called before another node takes the place of this one.
  void hand_over(const wheel_node& node) noexcept { scouts_.forget(node); }

  /// The first tick at which `advance` has work, or `no_tick`.
  [[nodiscard]] tick_t next_event() const noexcept { return first_occupied(1); }

  /// Moves to `target` if no deadline lies at or before it. Returns whether it did.
  bool skip_to(tick_t target) noexcept;

  /// Expires, in tick order, the nodes that are due by `target`, then cascades ahead.
  ///
  /// Visits at most `budget` nodes, and returns false if work is left. The callbacks must leave
  /// the wheel alone. Precondition: `target <= last_tick`.
  template <std::invocable<wheel_node&> DeadlineOf, std::invocable<wheel_node&> Expire>
  bool advance(tick_t target, std::size_t budget, DeadlineOf deadline_of, Expire expire) {
    for (work next = find_work(target); next.slot != nullptr; next = find_work(target)) {
      if (scouts_.idle() && scouts::wanted(*next.slot)) send_scouts(next, target);
      while (!next.slot->empty()) {
        if (budget-- == 0) return false;
        scouts_.step();
        auto& node = next.slot->front<wheel_node>();
        if (!node.keyed()) scouts::prefetch_ahead_of(node);
        erase(node);
        const tick_t deadline = deadline_of(node);
        if (next.level == 0 && deadline <= now_) {
          expire(node);
        } else {
          place(node, deadline, next.level);
          ++moves_;
        }
      }
    }
    return true;
  }

  /// Empties the wheel into `out`, in no particular order.
  void take_all(list& out) noexcept;

 private:
  struct work {
    list* slot;
    std::size_t level;
  };

  [[nodiscard]] std::size_t shift(std::size_t level) const noexcept { return bits_ * level; }

  /// Counts the slots of a level from tick zero.
  [[nodiscard]] tick_t ordinal(tick_t tick, std::size_t level) const noexcept {
    return tick >> shift(level);
  }

  [[nodiscard]] std::size_t index(tick_t tick, std::size_t level) const noexcept {
    return (level * ring_) + (ordinal(tick, level) & (ring_ - 1));
  }

  tick_t place(wheel_node& node, tick_t deadline, std::size_t from_level) noexcept;
  work find_work(tick_t target) noexcept;
  work find_cascade(tick_t ahead) noexcept;
  void send_scouts(work first, tick_t target) noexcept;
  void move_to(tick_t tick) noexcept;
  [[nodiscard]] tick_t first_occupied(tick_t lead) const noexcept;

  tick_t now_ = 0;
  tick_t last_tick_;
  std::size_t bits_;
  std::size_t ring_;
  std::size_t levels_;
  std::size_t cascading_ = 0;  // No level above this has nodes in its current or next slot.
  std::size_t occupied_slots_ = 0;
  std::uint64_t moves_ = 0;
  std::vector<list> slots_;
  occupancy occupied_;
  list beyond_;
  scouts scouts_;
};

}  // namespace tickwheel::detail
