#pragma once

#include <tickwheel/detail/support/heap_array.hpp>
#include <tickwheel/detail/support/list.hpp>
#include <tickwheel/detail/wheel/occupancy.hpp>
#include <tickwheel/detail/wheel/prefetcher.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <boost/assert.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// A hierarchical timing wheel over integer ticks, with no clock and no lock.
///
/// Each level keeps two revolutions of slots, so the next slot of the level above can be emptied
/// into it a revolution ahead of time, and nothing that is due has to wait for a cascade.
///
/// Nodes that are inserted for the same tick expire in the order of insertion.
class wheel {
 public:
  /// Has as many levels as `last_tick` needs. Later deadlines are kept, and never expire.
  wheel(std::size_t slots, tick_t last_tick, memory_source& memory = memory_source::heap());

  [[nodiscard]] tick_t now() const noexcept { return now_; }
  [[nodiscard]] std::size_t levels() const noexcept { return levels_; }
  [[nodiscard]] std::uint64_t moves() const noexcept { return moves_; }

  /// Whether no node has a deadline that can come.
  [[nodiscard]] bool idle() const noexcept { return occupied_slots_ == 0; }

  /// Returns the tick at which `advance` should next be called for this node's sake.
  tick_t insert(wheel_node& node, tick_t deadline) noexcept {
    if (deadline - latest_.first >= latest_.ticks) return place(node, deadline, levels_);
    append(node, latest_.slot);
    return latest_.needed;
  }

  void erase(const wheel_node& node) noexcept {
    prefetcher_.forget(node);
    if (&node == walked_) walked_ = node.prev;
    node.unlink();
    if (node.next == node.prev && node.slot != wheel_node::no_slot) {
      occupied_.clear(node.slot);
      --occupied_slots_;
    }
  }

  /// Puts `heir` in the place of `node`.
  void replace(const wheel_node& node, wheel_node& heir) noexcept {
    prefetcher_.forget(node);
    if (&node == walked_) walked_ = &heir;
    heir.replace(node);
    heir.slot = node.slot;
    heir.prefetch_offset = node.prefetch_offset;
  }

  /// The first tick of the node's slot, or `no_tick`. Its deadline may move to any tick from there
  /// on without the wheel being told: the wheel asks again when it visits the slot.
  [[nodiscard]] tick_t slot_start(const wheel_node& node) const noexcept {
    if (node.slot == wheel_node::no_slot) return no_tick;
    const std::size_t level = node.slot >> (bits_ + 1);
    const tick_t current = ordinal(now_, level);
    return (current + ((node.slot - current) & (ring_ - 1))) << shift(level);
  }

  /// The first tick at which a node may be due, or `no_tick`. Any earlier work is ahead of time.
  [[nodiscard]] tick_t first_due() const noexcept { return first_occupied(0); }

  /// The first tick at which `advance` has work, or `no_tick`.
  [[nodiscard]] tick_t next_event() const noexcept { return first_occupied(1); }

  /// The first occupied slot of the lowest level after `tick`, or `no_tick`.
  [[nodiscard]] tick_t first_after(tick_t tick) const noexcept;

  /// Whether `matches` any node that `advance` would visit at `next_event()`.
  template <std::predicate<const wheel_node&> Matches>
  [[nodiscard]] bool any_in_next_event(Matches matches) const {
    const tick_t tick = next_event();
    for (std::size_t level = 0; level < levels_ && tick != no_tick; ++level) {
      const list& slot = slots_[index(tick + (level == 0 ? 0 : tick_t{1} << shift(level)), level)];
      for (const list_node* node = slot.next; node != &slot; node = node->next) {
        if (matches(static_cast<const wheel_node&>(*node))) return true;
      }
    }
    return false;
  }

  /// Moves to `target` if no deadline lies at or before it. Returns whether it did.
  bool skip_to(tick_t target) noexcept;

  /// Expires, in tick order, the nodes that are due by `target`, then cascades ahead.
  ///
  /// Visits at most `budget` nodes, and returns false if work is left. The callbacks must leave
  /// the wheel alone.
  template <std::invocable<wheel_node&> DeadlineOf, std::invocable<wheel_node&> Expire>
  bool advance(tick_t target, std::size_t budget, DeadlineOf deadline_of, Expire expire) {
    return advance(target, cascade::ahead, budget, deadline_of, expire);
  }

  enum class cascade : std::uint8_t { when_due, ahead };

  /// As above, and takes each visit from `budget`.
  template <std::invocable<wheel_node&> DeadlineOf, std::invocable<wheel_node&> Expire>
  bool advance(tick_t target, cascade how, std::size_t& budget, DeadlineOf deadline_of,
               Expire expire) {
    BOOST_ASSERT(target <= last_tick_);
    for (work next = find_work(target, how); next.slot != nullptr; next = find_work(target, how)) {
      if (prefetcher_.idle() && prefetcher::worth_walking(*next.slot)) start_prefetch(next, target);
      while (!next.slot->empty()) {
        if (budget == 0) return false;
        --budget;
        prefetcher_.step();
        auto& node = next.slot->front<wheel_node>();
        prefetcher::prefetch_ahead_of(node);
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

  /// Each call of `walk` then returns another node, and at last null. The wheel may change between
  /// calls; a node that moves meanwhile may be missed, or returned twice.
  void begin_walk() noexcept {
    walked_ = &beyond_;
    walked_slot_ = 0;
  }
  [[nodiscard]] wheel_node* walk() noexcept;

  /// Empties the wheel into `out`, in no particular order.
  void take_all(list& out) noexcept;

  /// For an empty wheel that will not be used again.
  void free_memory() noexcept {
    slots_.reset();
    occupied_ = {};
  }

 private:
  struct work {
    list* slot;
    std::size_t level;
  };

  /// A slot, and the deadlines that belong in it until the wheel moves.
  struct placement {
    tick_t first = 0;
    tick_t ticks = 0;
    tick_t needed = 0;
    std::size_t slot = 0;
  };

  void append(wheel_node& node, std::size_t slot) noexcept {
    list& nodes = slots_[slot];
    if (nodes.empty()) {
      occupied_.set(slot);
      ++occupied_slots_;
    }
    nodes.push_back(node);
    node.slot = static_cast<std::uint32_t>(slot);
    node.prefetch_offset = 0;
  }

  [[nodiscard]] std::size_t shift(std::size_t level) const noexcept { return bits_ * level; }

  /// Counts the slots of a level from tick zero.
  [[nodiscard]] tick_t ordinal(tick_t tick, std::size_t level) const noexcept {
    return tick >> shift(level);
  }

  [[nodiscard]] std::size_t index(tick_t tick, std::size_t level) const noexcept {
    return (level * ring_) + (ordinal(tick, level) & (ring_ - 1));
  }

  tick_t place(wheel_node& node, tick_t deadline, std::size_t from_level) noexcept;
  [[nodiscard]] std::size_t behind_cascade(tick_t deadline, std::size_t level,
                                           std::size_t from_level) const noexcept;
  work find_work(tick_t target, cascade how) noexcept;
  work find_cascade(tick_t ahead) noexcept;
  void start_prefetch(work first, tick_t target) noexcept;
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
  placement latest_;  // A server gives most operations the same limit, and so the same slot.
  heap_array<list> slots_;
  occupancy occupied_;
  list beyond_;
  list_node* walked_ = nullptr;  // The node that `walk` returned last, or its list.
  std::size_t walked_slot_ = 0;  // One past that list's slot; zero for `beyond_`.
  prefetcher prefetcher_;
};

}  // namespace tickwheel::detail
