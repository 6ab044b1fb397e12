#pragma once

#include <tickwheel/detail/map/discarding_allocator.hpp>
#include <tickwheel/detail/map/map_entry.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>
#include <vector>

namespace tickwheel::detail {

/// Finds a map's entries by key. It does not own them.
///
/// One large hash table would stall the loop whenever it rehashed. So this is a row of small ones,
/// the shards, and the low bits of a hash choose among them. The row grows by splitting one shard
/// in two, and shrinks by joining two (linear hashing), so no call moves more than a few thousand
/// entries.
template <std::derived_from<entry_header> Entry, class KeyView, class Hash, class Equal>
class entry_table {
 public:
  /// Mixed, because `std::hash` of an integer is that integer.
  [[nodiscard]] static std::uint32_t hash_of(KeyView key) {
    const auto raw = static_cast<std::uint64_t>(Hash()(key));
    const std::uint64_t mixed = (raw ^ (raw >> 32U)) * 0x9e37'79b9'7f4a'7c15U;
    return static_cast<std::uint32_t>(mixed ^ (mixed >> 32U));
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] Entry* find(KeyView key, std::uint32_t hash) const {
    const shard& home = shards_[index_of(hash)];
    const auto found = home.find(wanted{key, hash});
    return found == home.end() ? nullptr : found->entry;
  }

  /// Returns the entry with the same key that `entry` replaces, or null.
  Entry* insert(Entry& entry) {
    if (size_ >= shards_.size() * shard_size) split();
    const auto [place, added] = shards_[index_of(entry.hash)].insert(link{&entry});
    entry.in_table = true;
    if (added) {
      ++size_;
      return nullptr;
    }
    place->entry->in_table = false;
    return std::exchange(place->entry, &entry);
  }

  /// Removes the entry with that key and returns it, if there is one and `accept` agrees.
  template <std::predicate<const Entry&> Accept>
  Entry* extract(KeyView key, std::uint32_t hash, Accept accept) {
    shard& home = shards_[index_of(hash)];
    const auto found = home.find(wanted{key, hash});
    if (found == home.end() || !accept(*found->entry)) return nullptr;
    Entry* const entry = found->entry;
    erase_at(home, found);
    return entry;
  }

  void erase(const Entry& entry) noexcept {
    shard& home = shards_[index_of(entry.hash)];
    erase_at(home, home.find(exactly{&entry}));
  }

  /// `visit` must leave the table alone.
  template <std::invocable<Entry&> Visit>
  void for_each(Visit visit) const {
    for (const shard& each : shards_) {
      for (const link& item : each) visit(*item.entry);
    }
  }

  void clear() noexcept {
    for_each([](Entry& entry) { entry.in_table = false; });
    while (shards_.size() > 1) shards_.pop_back();
    shards_.front().clear();
    size_ = mask_ = 0;
    shrink();
  }

 private:
  /// The average at which the row grows. A shard that is next to be split holds twice as many,
  /// which still fits a flat set of 512 groups.
  static constexpr std::size_t shard_size = 3072;

  struct link {
    mutable Entry* entry;  // May give way to another with the same key.
  };

  // The two ways of looking for a link. Only the first runs the user's code.
  struct wanted {
    KeyView key;
    std::uint32_t hash;
  };
  struct exactly {
    const Entry* entry;
  };

  struct link_hash {
    using is_transparent = void;

    std::size_t operator()(const link& item) const noexcept { return item.entry->hash; }
    std::size_t operator()(const exactly& item) const noexcept { return item.entry->hash; }
    std::size_t operator()(const wanted& item) const noexcept { return item.hash; }
  };

  struct link_equal {
    using is_transparent = void;

    bool operator()(const link& a, const link& b) const {
      return a.entry->hash == b.entry->hash && (*this)(wanted{a.entry->key, a.entry->hash}, b);
    }
    bool operator()(const exactly& a, const link& b) const noexcept { return a.entry == b.entry; }
    bool operator()(const wanted& a, const link& b) const {
      return Equal()(a.key, static_cast<KeyView>(b.entry->key));
    }
  };

  using shard = boost::unordered_flat_set<link, link_hash, link_equal, discarding_allocator<link>>;

  /// A shard that does not exist yet is still part of the one that it will be split from.
  [[nodiscard]] std::size_t index_of(std::uint32_t hash) const noexcept {
    const std::size_t index = hash & mask_;
    return index < shards_.size() ? index : index & (mask_ >> 1U);
  }

  void erase_at(shard& home, typename shard::const_iterator place) noexcept {
    place->entry->in_table = false;
    home.erase(place);
    --size_;
    shrink();
  }

  /// Changes nothing if it throws.
  void split() {
    const std::size_t added = shards_.size();
    const std::size_t mask = added > mask_ ? (2 * mask_) + 1 : mask_;
    const std::size_t source = added & (mask >> 1U);
    shard staying;
    shard going;
    staying.reserve(2 * shard_size);
    going.reserve(2 * shard_size);
    for (const link& item : shards_[source]) {
      ((item.entry->hash & mask) == added ? going : staying).insert(item);
    }
    shards_.push_back(std::move(going));
    shards_[source].swap(staying);
    mask_ = mask;
  }

  /// Undoes the latest split. Changes nothing if it throws.
  void join() {
    const std::size_t last = shards_.size() - 1;
    shard& source = shards_[last & (mask_ >> 1U)];
    shard both;
    both.reserve(source.size() + shards_.back().size());
    both.insert(source.begin(), source.end());
    both.insert(shards_.back().begin(), shards_.back().end());
    source.swap(both);
    shards_.pop_back();
    if (last - 1 == mask_ >> 1U) mask_ >>= 1U;
  }

  [[nodiscard]] bool oversized() const noexcept {
    if (shards_.size() > 1) return size_ < shards_.size() * (shard_size / 4);
    const std::size_t room = shards_.front().bucket_count();
    return room > 256 && size_ < room / 16;
  }

  void shrink() noexcept {
    if (oversized()) [[unlikely]] {
      give_memory_back();
    }
  }

  void give_memory_back() noexcept {
    try {
      if (shards_.size() > 1) {
        join();
      } else {
        shards_.front().rehash(0);
      }
      if (shards_.size() <= shards_.capacity() / 4) shards_.shrink_to_fit();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the larger table still works.
    }
  }

  std::vector<shard> shards_ = std::vector<shard>(1);
  std::size_t mask_ = 0;  // The number of shards, rounded up to a power of two, less one.
  std::size_t size_ = 0;
};

}  // namespace tickwheel::detail
