#pragma once

#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/wheel/wheel_node.hpp>

#include <boost/assert.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// Makes cache misses overlap while slots are emptied.
///
/// Walking a list is a chain of misses, each waiting for the one before. So while the wheel takes
/// nodes from the front of a slot, cursors walk that slot and the next ones from the back, side by
/// side. In each node they note where a node further on lies, for the wheel to prefetch. That
/// address is never followed, so it may go stale.
class prefetcher {
 public:
  [[nodiscard]] bool idle() const noexcept { return in_use_ == 0; }
  [[nodiscard]] bool full() const noexcept { return in_use_ == cursors_.size(); }

  /// Whether the slot has several nodes, and no cursor has been there.
  [[nodiscard]] static bool worth_walking(const list& slot) noexcept {
    return slot.next != slot.prev && !visited(*static_cast<const wheel_node*>(slot.prev));
  }

  void start(const list& slot) noexcept {
    BOOST_ASSERT(!full());
    cursors_[in_use_++] = {.slot = &slot, .at = &slot};
  }

  /// Moves each cursor by one node.
  void step() noexcept {
    for (std::size_t i = in_use_; i-- != 0;) {
      if (!cursors_[i].step()) stop(i);
    }
  }

  /// To be called before a node leaves its place.
  void forget(const wheel_node& node) noexcept {
    if (!visited(node)) return;
    for (std::size_t i = in_use_; i-- != 0;) {
      if (cursors_[i].at == &node) stop(i);
    }
  }

  void stop_all() noexcept { in_use_ = 0; }

  static void prefetch_ahead_of(const wheel_node& node) noexcept {
    if (!visited(node)) return;
    fetch(address_of(&node) + static_cast<std::uintptr_t>(node.prefetch_offset) * unit);
  }

 private:
  static constexpr std::uintptr_t unit = alignof(wheel_node);

  static bool visited(const wheel_node& node) noexcept { return node.prefetch_offset != 0; }

  static std::uintptr_t address_of(const list_node* node) noexcept {
    return std::bit_cast<std::uintptr_t>(node);
  }

  /// Prefetches a timer entry's first 48 bytes.
  static void fetch(std::uintptr_t node) noexcept {
    platform::prefetch(std::bit_cast<const void*>(node), 47);
  }

  struct cursor {
    /// Returns false at the front of the slot, and where another cursor has been.
    bool step() noexcept {
      if (at->prev == slot) return false;
      auto& node = static_cast<wheel_node&>(*at->prev);
      if (visited(node)) return false;
      fetch(address_of(node.prev));
      std::uintptr_t& oldest = trail[steps++ % trail.size()];
      // An offset too large for the field only wastes a prefetch.
      const auto offset = static_cast<std::int32_t>((oldest - address_of(&node)) / unit);
      node.prefetch_offset = oldest == 0 || offset == 0 ? 1 : offset;
      oldest = address_of(&node);
      at = &node;
      return true;
    }

    const list* slot = nullptr;
    const list_node* at = nullptr;  // The slot, or the node that was visited last.
    std::size_t steps = 0;
    std::array<std::uintptr_t, 8> trail{};
  };

  void stop(std::size_t index) noexcept { cursors_[index] = cursors_[--in_use_]; }

  std::size_t in_use_ = 0;
  std::array<cursor, 6> cursors_{};
};

}  // namespace tickwheel::detail
