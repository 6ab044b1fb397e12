#pragma once

#include <tickwheel/detail/map/map_entry.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace tickwheel::detail {

/// Makes and destroys the entries of one map.
///
/// They are cut from slabs. The heap would keep millions of small freed blocks, and then stall some
/// later call while it merged them.
template <std::derived_from<entry_header> Entry>
class entry_store {
 public:
  template <class... Args>
  [[nodiscard]] Entry* make(Args&&... args) {
    const slab_store::cell room =
        spare_.memory == nullptr ? cells_.take() : std::exchange(spare_, {});
    if (poisons_) platform::unpoison(room.memory, sizeof(Entry));
    scope_exit undo([&] { give_back(room); });
    auto* const entry = ::new (room.memory) Entry(std::in_place, std::forward<Args>(args)...);
    undo.dismiss();
    entry->slab = room.slab & 0x3fff'ffffU;
    return entry;
  }

  /// `entry` is in no list. During a walk it is only set aside, and destroyed when that ends.
  void destroy(Entry& entry) noexcept {
    if (walking()) return set_aside_.push_back(entry);
    const slab_store::cell room{&entry, entry.slab};
    std::destroy_at(&entry);
    give_back(room);
  }

  /// From here to `end_walk`, a pointer to an entry stays valid. Walks may nest.
  void begin_walk() noexcept { ++walks_; }

  void end_walk() noexcept {
    --walks_;
    while (!walking() && !set_aside_.empty()) {
      auto& entry = set_aside_.front<Entry>();
      entry.unlink();
      destroy(entry);
    }
  }

  [[nodiscard]] bool walking() const noexcept { return walks_ != 0; }

 private:
  void give_back(slab_store::cell room) noexcept {
    if (poisons_) {
      // All but the slab's link.
      platform::poison(static_cast<std::byte*>(room.memory) + sizeof(void*),
                       sizeof(Entry) - sizeof(void*));
    }
    std::swap(room, spare_);
    if (room.memory != nullptr) cells_.give_back(room);
  }

  slab_store cells_{sizeof(Entry), alignof(Entry)};
  slab_store::cell
      spare_;  // The latest to be freed. It is still in the cache; its slab may not be.
  list set_aside_;
  std::uint32_t walks_ = 0;
  bool poisons_ = platform::can_poison();
};

}  // namespace tickwheel::detail
