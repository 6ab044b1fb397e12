#pragma once

#include <tickwheel/detail/map/map_entry.hpp>
#include <tickwheel/detail/map/tag_group.hpp>
#include <tickwheel/detail/support/platform.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <utility>

namespace tickwheel::detail {

/// An open-addressed set of entries, with a fixed capacity. An entry lies in the group of places
/// that the low bits of its hash name, or in the next one that had room. Erasing leaves no marker
/// behind, so steady churn never calls for a rehash.
///
/// Its memory holds all the tags and then all the pointers, so a search for an absent key reads
/// only the first eighth.
class table_shard {
  using row = std::array<entry_header*, tag_group::size>;
  static constexpr std::size_t bytes_per_group = sizeof(tag_group) + sizeof(row);

 public:
  /// Shards of this size come from slabs, which go back to the system when a large map empties.
  static constexpr std::uint32_t usual_groups = 1024;
  static constexpr std::size_t usual_bytes = usual_groups * bytes_per_group;

  /// `groups` is a power of two. The cells of `store` have `usual_bytes`.
  table_shard(std::uint32_t groups, slab_store& store) : mask_(groups - 1), store_(&store) {
    const slab_store::cell room = groups == usual_groups
                                      ? store.take()
                                      : slab_store::cell{::operator new(groups * bytes_per_group)};
    tags_ = static_cast<tag_group*>(room.memory);
    slab_ = room.slab;
    std::uninitialized_default_construct_n(tags_, groups);
    std::uninitialized_default_construct_n(&row_at(0), groups);
  }

  table_shard(table_shard&& other) noexcept { swap(other); }

  table_shard& operator=(table_shard&& other) noexcept {
    swap(other);
    return *this;
  }

  table_shard(const table_shard&) = delete;
  table_shard& operator=(const table_shard&) = delete;

  ~table_shard() {
    if (groups() == usual_groups) {
      store_->give_back({tags_, slab_});
    } else {
      ::operator delete(tags_);
    }
  }

  [[nodiscard]] std::uint32_t groups() const noexcept { return mask_ + 1; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// One place in seven stays free, to keep searches short.
  static constexpr std::size_t most_per_group = tag_group::size - 1;
  [[nodiscard]] bool full() const noexcept { return size_ >= most_per_group * groups(); }

  /// The place that points at the entry, or null.
  template <std::predicate<const entry_header&> Wanted>
  [[nodiscard]] entry_header** find(std::uint32_t hash, Wanted wanted) const {
    std::uint32_t step = 0;
    do {
      const tag_group tags = tags_at(hash + step);
      if (tag_group::places maybe = tags.matching(hash); maybe != 0) {
        row& entries = row_at(hash + step);
        // The processor gets here on a guess, so this overlaps with the miss on the tags.
        platform::prefetch(&entries);
        for (; maybe != 0; maybe &= maybe - 1) {
          entry_header*& place = entries[tag_group::first_of(maybe)];
          if (wanted(*place)) return &place;
        }
      }
      if (!tags.overflowed()) break;
    } while (step++ != mask_);
    return nullptr;
  }

  /// There must be room.
  void add(entry_header& entry) noexcept {
    std::uint32_t at = entry.hash;
    while (tags_at(at).unused() == 0) tags_at(at++).add_overflow();
    const std::size_t place = tag_group::first_of(tags_at(at).unused());
    tags_at(at).fill(place, entry.hash);
    row_at(at)[place] = &entry;
    ++size_;
  }

  /// The entry must be here.
  void erase(const entry_header& entry) noexcept {
    --size_;
    for (std::uint32_t at = entry.hash;; tags_at(at++).remove_overflow()) {
      platform::prefetch(&row_at(at));
      for (auto maybe = tags_at(at).matching(entry.hash); maybe != 0; maybe &= maybe - 1) {
        const std::size_t place = tag_group::first_of(maybe);
        if (row_at(at)[place] == &entry) return tags_at(at).vacate(place);
      }
    }
  }

  void clear() noexcept {
    std::fill_n(tags_, groups(), tag_group());
    size_ = 0;
  }

  /// The entries are likely to be cold, so those a few groups on are fetched meanwhile.
  template <std::invocable<entry_header&> Visit>
  void for_each(Visit visit) const {
    for (std::uint32_t at = 0; at <= mask_; ++at) {
      for_each_in(at + 4, [](entry_header& entry) { platform::prefetch(&entry); });
      for_each_in(at, visit);
    }
  }

 private:
  // A group's number wraps around.
  [[nodiscard]] tag_group& tags_at(std::uint32_t group) const noexcept {
    return tags_[group & mask_];
  }
  [[nodiscard]] row& row_at(std::uint32_t group) const noexcept {
    return reinterpret_cast<row*>(tags_ + groups())[group & mask_];
  }

  template <std::invocable<entry_header&> Visit>
  void for_each_in(std::uint32_t group, Visit visit) const {
    for (auto left = tags_at(group).used(); left != 0; left &= left - 1) {
      visit(*row_at(group)[tag_group::first_of(left)]);
    }
  }

  void swap(table_shard& other) noexcept {
    std::swap(tags_, other.tags_);
    std::swap(mask_, other.mask_);
    std::swap(size_, other.size_);
    std::swap(store_, other.store_);
    std::swap(slab_, other.slab_);
  }

  tag_group* tags_ = nullptr;
  std::uint32_t mask_ = 0;
  std::uint32_t size_ = 0;
  slab_store* store_ = nullptr;
  std::uint32_t slab_ = 0;
};

}  // namespace tickwheel::detail
