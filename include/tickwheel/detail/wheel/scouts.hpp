#pragma once

#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// Makes cache misses overlap while slots are emptied.
///
/// Walking a list is a chain of misses, each waiting for the one before. So while the wheel takes
/// nodes from the front of a slot, scouts walk that slot and the next ones from the back, side by
/// side. In each node's key they leave the address of a node further on, for the wheel to prefetch.
/// Such an address is never followed, so it may go stale.
class scouts {
 public:
  [[nodiscard]] bool idle() const noexcept { return out_ == 0; }
  [[nodiscard]] bool all_out() const noexcept { return out_ == team_.size(); }

  /// Whether the slot has several nodes, and no scout has been there.
  [[nodiscard]] static bool wanted(const list& slot) noexcept {
    return slot.next != slot.prev && static_cast<const wheel_node*>(slot.prev)->keyed();
  }

  /// Preconditions: not `all_out`, and no scout is in that slot.
  void send(const list& slot) noexcept { team_[out_++] = {.slot = &slot, .at = &slot}; }

  /// Moves each scout by one node.
  void step() noexcept {
    for (std::size_t i = out_; i-- != 0;) {
      if (!team_[i].step()) recall(i);
    }
  }

  /// To be called before a node that is not `keyed` leaves its place.
  void forget(const wheel_node& node) noexcept {
    for (std::size_t i = out_; i-- != 0;) {
      if (team_[i].at == &node) recall(i);
    }
  }

  void recall_all() noexcept { out_ = 0; }

  /// Precondition: `node` is not `keyed`.
  static void prefetch_ahead_of(const wheel_node& node) noexcept {
    fetch(static_cast<std::uintptr_t>(node.key - wheel_node::first_mark));
  }

 private:
  /// The wheel reads some way into the object that a node begins.
  static void fetch(std::uintptr_t node) noexcept {
    platform::prefetch(std::bit_cast<const void*>(node), 47);
  }

  struct scout {
    /// Returns false at the front of the slot, and where another scout has been.
    bool step() noexcept {
      if (at->prev == slot) return false;
      auto& node = static_cast<wheel_node&>(*at->prev);
      if (!node.keyed()) return false;
      fetch(std::bit_cast<std::uintptr_t>(node.prev));
      const auto address = std::bit_cast<std::uintptr_t>(&node);
      std::uintptr_t& oldest = trail[steps % trail.size()];
      node.key = wheel_node::first_mark | (steps++ < trail.size() ? address : oldest);
      oldest = address;
      at = &node;
      return true;
    }

    const list* slot = nullptr;
    const list_node* at = nullptr;  // The slot, or the node that was marked last.
    std::size_t steps = 0;
    std::array<std::uintptr_t, 8> trail{};
  };

  void recall(std::size_t index) noexcept { team_[index] = team_[--out_]; }

  std::size_t out_ = 0;
  std::array<scout, 6> team_{};
};

}  // namespace tickwheel::detail
