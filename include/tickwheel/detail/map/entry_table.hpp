#pragma once

#include <tickwheel/detail/map/map_entry.hpp>
#include <tickwheel/detail/map/table_shard.hpp>
#include <tickwheel/detail/support/slab_store.hpp>

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

namespace tickwheel::detail {

/// Finds a map's entries by key. It does not own them.
///
/// One large hash table would stall the loop whenever it rehashed. So this is a row of small ones,
/// the shards. The row grows by splitting one shard in two, and shrinks by joining two (linear
/// hashing), so no call moves more than a few thousand entries.
///
/// The lowest ten bits of a hash choose the group within a shard, and the next ones the shard.
template <std::derived_from<entry_header> Entry, class KeyView, class Hash, class Equal>
class entry_table {
 public:
  entry_table(Hash hash, Equal equal) : hash_(std::move(hash)), equal_(std::move(equal)) {
    shards_.emplace_back(1, arrays_);
  }

  /// Mixed, because `std::hash` of an integer is that integer.
  [[nodiscard]] std::uint32_t hash_of(KeyView key) const {
    const auto raw = static_cast<std::uint64_t>(hash_(key));
    const std::uint64_t mixed = (raw ^ (raw >> 32U)) * 0x9e37'79b9'7f4a'7c15U;
    return static_cast<std::uint32_t>(mixed ^ (mixed >> 32U));
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] Entry* find(KeyView key, std::uint32_t hash) const {
    entry_header** const found = search(shards_[index_of(hash)], key, hash);
    return found == nullptr ? nullptr : static_cast<Entry*>(*found);
  }

  /// Returns the entry with the same key that `entry` replaces, or null.
  Entry* insert(Entry& entry) {
    if (size_ >= shards_.size() * shard_size) split();
    table_shard& home = shards_[index_of(entry.hash)];
    if (entry_header** const found = search(home, entry.key, entry.hash)) {
      (*found)->in_table = false;
      entry.in_table = true;
      return static_cast<Entry*>(std::exchange(*found, &entry));
    }
    if (home.full()) rebuild(home, 2 * home.groups());
    home.add(entry);
    entry.in_table = true;
    ++size_;
    return nullptr;
  }

  /// Runs none of the user's code.
  void erase(Entry& entry) noexcept {
    shards_[index_of(entry.hash)].erase(entry);
    entry.in_table = false;
    --size_;
    shrink();
  }

  /// `visit` must leave the table alone.
  template <std::invocable<Entry&> Visit>
  void for_each(Visit visit) const {
    for (const table_shard& shard : shards_) {
      shard.for_each([&](entry_header& entry) { visit(static_cast<Entry&>(entry)); });
    }
  }

  /// Calls `visit` for each entry as it goes.
  template <std::invocable<Entry&> Visit>
  void clear(Visit visit) noexcept {
    for_each([&](Entry& entry) {
      entry.in_table = false;
      visit(entry);
    });
    shards_.erase(shards_.begin() + 1, shards_.end());
    shards_.front().clear();
    size_ = mask_ = 0;
    shrink();
  }

 private:
  /// The average at which the row grows. A shard that is next to be split holds twice as many,
  /// which is five to a group.
  static constexpr std::size_t shard_size = std::size_t{5} * table_shard::usual_groups / 2;

  [[nodiscard]] entry_header** search(const table_shard& shard, KeyView key,
                                      std::uint32_t hash) const {
    return shard.find(hash, [&](const entry_header& each) {
      return equal_(key, static_cast<KeyView>(static_cast<const Entry&>(each).key));
    });
  }

  static std::size_t shard_bits(std::uint32_t hash) noexcept {
    return hash / table_shard::usual_groups;
  }

  /// A shard that does not exist yet is still part of the one that it will be split from.
  [[nodiscard]] std::size_t index_of(std::uint32_t hash) const noexcept {
    const std::size_t bits = shard_bits(hash);
    // No branch, as it could not be predicted.
    return bits & (mask_ >> static_cast<unsigned>((bits & mask_) >= shards_.size()));
  }

  /// Has the usual size, unless a poor hash has crowded many entries together.
  table_shard shard_for(std::size_t entries) {
    const auto groups =
        static_cast<std::uint32_t>(std::bit_ceil((entries / table_shard::most_per_group) + 1));
    return {std::max(groups, table_shard::usual_groups), arrays_};
  }

  // Each of these three changes nothing if it throws.

  void rebuild(table_shard& shard, std::uint32_t groups) {
    table_shard resized(groups, arrays_);
    shard.for_each([&](entry_header& entry) { resized.add(entry); });
    shard = std::move(resized);
  }

  void split() {
    const std::size_t added = shards_.size();
    const std::size_t mask = added > mask_ ? (2 * mask_) + 1 : mask_;
    const std::size_t source = added & (mask >> 1U);
    table_shard staying = shard_for(shards_[source].size());
    table_shard going = shard_for(shards_[source].size());
    shards_[source].for_each([&](entry_header& entry) {
      ((shard_bits(entry.hash) & mask) == added ? going : staying).add(entry);
    });
    shards_.push_back(std::move(going));
    shards_[source] = std::move(staying);
    mask_ = mask;
  }

  void undo_split() {
    const std::size_t last = shards_.size() - 1;
    table_shard& source = shards_[last & (mask_ >> 1U)];
    table_shard both = shard_for(source.size() + shards_.back().size());
    const auto add = [&](entry_header& entry) { both.add(entry); };
    source.for_each(add);
    shards_.back().for_each(add);
    source = std::move(both);
    shards_.pop_back();
    if (last - 1 == mask_ >> 1U) mask_ >>= 1U;
  }

  [[nodiscard]] bool oversized() const noexcept {
    if (shards_.size() > 1) return size_ < shards_.size() * (shard_size / 4);
    const std::size_t groups = shards_.front().groups();
    return groups > 16 && size_ < groups / 2;
  }

  void shrink() noexcept {
    if (oversized()) [[unlikely]] {
      give_memory_back();
    }
  }

  void give_memory_back() noexcept {
    try {
      if (shards_.size() > 1) {
        undo_split();
      } else {
        rebuild(shards_.front(), static_cast<std::uint32_t>(std::bit_ceil((size_ / 2) + 1)));
      }
      if (shards_.size() <= shards_.capacity() / 4) shards_.shrink_to_fit();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the large table still works.
    }
  }

  // Mutable, since their call operators need not be const.
  [[no_unique_address]] mutable std::remove_const_t<Hash> hash_;
  [[no_unique_address]] mutable std::remove_const_t<Equal> equal_;

  std::size_t mask_ = 0;  // The number of shards, rounded up to a power of two, less one.
  std::size_t size_ = 0;
  slab_store arrays_{table_shard::usual_bytes, alignof(std::max_align_t)};
  std::vector<table_shard> shards_;
};

}  // namespace tickwheel::detail
