#pragma once

#include <tickwheel/detail/map/entry_store.hpp>
#include <tickwheel/detail/map/entry_table.hpp>
#include <tickwheel/detail/map/map_alarm.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/map_capacity.hpp>
#include <tickwheel/removal_cause.hpp>

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tickwheel::detail {

/// Strings hash as views, so that a lookup need not make one.
template <class Key>
using default_hash =
    std::hash<std::conditional_t<std::same_as<Key, std::string>, std::string_view, Key>>;

/// The entries of an `expiring_map`. Each is in both `table_` and `order()`, or has been handed
/// over and awaits the callback.
///
/// The user's constructors and destructors may use the map, and a destructor may destroy it. So
/// they run only while everything is consistent.
template <class Key, class Value, class Hash, class Equal>
class map_state final : public map_alarm {
 public:
  using removal_callback = callback<Key&&, Value&&, removal_cause>;
  using key_view =
      std::conditional_t<std::same_as<Key, std::string> &&
                             std::invocable<const Hash&, std::string_view> &&
                             std::predicate<const Equal&, const Key&, std::string_view>,
                         std::string_view, const Key&>;

  using node = map_entry<Key, Value>;

  struct disposer {
    void operator()(node* entry) const noexcept { owner->dispose(*entry); }

    map_state* owner = nullptr;
  };
  using node_ptr = std::unique_ptr<node, disposer>;

  map_state(const executor_or_context<>& ex, removal_callback on_expiry,
            const map_capacity& capacity, Hash hash, Equal equal)
      : map_alarm(ex.get(), evicts(capacity), ex.site()),
        on_expiry_(std::move(on_expiry)),
        capacity_(capacity),
        table_(std::move(hash), std::move(equal)) {}

  [[nodiscard]] std::size_t size() const noexcept { return table_.size(); }
  [[nodiscard]] bool closed() const noexcept { return closed_; }

  [[nodiscard]] node* find(key_view key) const {
    return if_live(table_.find(key, table_.hash_of(key)));
  }

  bool touch(key_view key) { return renew(table_.find(key, table_.hash_of(key))) != nullptr; }

  node_ptr remove(key_view key) {
    node* const entry = find(key);
    if (entry == nullptr) return nullptr;
    unlist(*entry);
    rest_if_empty();
    return own(entry);
  }

  /// Returns null, and leaves `value` alone, if the map is full or closed. Also returns null if the
  /// destructor of a value that this replaces removes the new one.
  template <class From>
  node* insert(Key&& key, From&& value, duration time_to_live) {
    const std::uint32_t hash = table_.hash_of(key);
    return add(hash, time_to_live, std::move(key), std::forward<From>(value));
  }

  /// `key` is a `key_view`, or a `Key` to move from.
  template <class KeySource, class... Args>
  node* find_or_emplace(bool renews, duration time_to_live, KeySource&& key, Args&&... args) {
    const std::uint32_t hash = table_.hash_of(key);
    node* const found = table_.find(key, hash);
    if (node* const live = renews ? renew(found) : if_live(found)) return live;
    return add(hash, time_to_live, std::forward<KeySource>(key), std::forward<Args>(args)...);
  }

  /// Visits each entry that is in the map now and still live when its turn comes. `visit` may do
  /// anything to the map.
  template <std::invocable<node&> Visit>
  void for_each(Visit visit) {
    std::vector<node*> entries;
    entries.reserve(table_.size());
    table_.for_each([&](node& entry) { entries.push_back(&entry); });
    const boost::intrusive_ptr<map_state> keep(this);
    store_.begin_walk();
    const scope_exit afterwards([this] { store_.end_walk(); });
    for (node* const entry : entries) {
      if (entry->in_table && !order().has_expired(*entry)) visit(*entry);
    }
  }

  template <std::predicate<node&> Chosen>
  std::size_t erase_if(Chosen chosen) {
    std::size_t erased = 0;
    for_each([&](node& entry) {
      if (!chosen(entry) || !entry.in_table) return;
      unlist(entry);
      rest_if_empty();
      store_.destroy(entry);
      ++erased;
    });
    return erased;
  }

  /// Entries that have expired still go to the callback, unless `all`.
  void clear(bool all) noexcept {
    list dying;
    remove_live(dying, clock().now());
    if (all) take_back(dying);
    rest_if_empty();
    dispose_all(dying);
  }

  /// The live entries stay in the map until the callbacks are over, so that none is lost if one of
  /// those throws.
  std::vector<std::pair<Key, Value>> close() {
    const boost::intrusive_ptr<map_state> keep(this);
    closed_ = true;
    deliver_expired();
    std::vector<std::pair<Key, Value>> rest;
    rest.reserve(table_.size());
    list live;
    remove_live(live, time_point::min());
    rest_if_empty();
    const scope_exit however_it_ends([&] { dispose_all(live); });
    for (list_node* each = live.next; each != &live; each = each->next) {
      auto& entry = static_cast<node&>(*each);
      rest.emplace_back(std::move(entry.key), std::move(entry.value));
    }
    return rest;
  }

 private:
  using table = entry_table<node, key_view, Hash, Equal>;

  ~map_state() = default;

  void destroy() noexcept override { delete this; }

  void forget(expiring& entry) noexcept override { table_.erase(static_cast<node&>(entry)); }

  void deliver(expiring& leaving) override {
    const node_ptr entry = own(&static_cast<node&>(leaving));
    if (!on_expiry_) return;
    on_expiry_(std::move(entry->key), std::move(entry->value),
               entry->evicted ? removal_cause::evicted : removal_cause::expired);
  }

  static bool evicts(const map_capacity& capacity) noexcept {
    return capacity.max_size != 0 && capacity.when_full == when_full::evict;
  }

  [[nodiscard]] node* if_live(node* entry) const noexcept {
    return entry == nullptr || order().has_expired(*entry) ? nullptr : entry;
  }

  /// Returns `entry` if it is live.
  node* renew(node* entry) noexcept {
    if (entry == nullptr) return nullptr;
    const time_point now = clock().now();
    if (entry->deadline <= now) return nullptr;
    order().renew(*entry, now);
    return entry;
  }

  template <class KeySource, class... Args>
  node* add(std::uint32_t hash, duration time_to_live, KeySource&& key, Args&&... args) {
    const time_point now = clock().now();
    if (closed_ || refuses(key, hash, now)) return nullptr;
    enroll();
    scope_exit if_left_empty([this] { rest_if_empty(); });
    node_ptr made = own(store_.make(std::forward<KeySource>(key), std::forward<Args>(args)...));
    made->hash = hash;
    made->time_to_live = time_to_live;
    made->deadline = later_by(now, time_to_live);
    enroll();  // The value's constructor may have emptied the map.
    order().reserve_one(now);
    node* const old = table_.insert(*made);
    if_left_empty.dismiss();
    node& entry = *made.release();
    if (old != nullptr) order().erase(*old);
    const bool replaces_live = old != nullptr && old->deadline > now;
    if (old != nullptr && !replaces_live) hand_over(*old, now);
    admit(entry, now);
    return replaces_live ? dispose_replaced(*old, entry) : &entry;
  }

  /// Entries that have expired make room first.
  bool refuses(key_view key, std::uint32_t hash, time_point now) {
    if (capacity_.max_size == 0 || table_.size() < capacity_.max_size) return false;
    look_for_room(now);
    return !evicts(capacity_) && table_.size() >= capacity_.max_size &&
           table_.find(key, hash) == nullptr;
  }

  /// `entry` is in the table, and not yet in the order.
  void admit(node& entry, time_point now) noexcept {
    if (entry.deadline <= now) {
      table_.erase(entry);
      return hand_over(entry, now);
    }
    if (evicts(capacity_) && table_.size() > capacity_.max_size) {
      auto& victim = static_cast<node&>(order().least_recently_used());
      unlist(victim);
      victim.evicted = victim.deadline > now;
      hand_over(victim, now);
    }
    ring_by(order().insert(entry, now));
  }

  /// Returns what is left of `successor` after the old value's destructor has run.
  node* dispose_replaced(node& old, node& successor) {
    node_ptr replaced = own(&old);
    if (store_.walking()) return &successor;
    const boost::intrusive_ptr<map_state> keep(this);
    if (!successor.in_table) {
      // It awaits the callback, and only `close` or the map's destruction can take it from there.
      replaced.reset();
      return has_callbacks_to_make() ? &successor : nullptr;
    }
    const std::uint32_t hash = old.hash;
    const Key same(std::move(old.key));
    replaced.reset();
    return table_.find(same, hash);
  }

  node_ptr own(node* entry) noexcept { return node_ptr(entry, disposer{this}); }

  void dispose(node& entry) noexcept {
    // The memory goes back to the store after a destructor that may have destroyed the map.
    const boost::intrusive_ptr<map_state> keep(std::is_trivially_destructible_v<node> ? nullptr
                                                                                      : this);
    store_.destroy(entry);
  }

  void dispose_all(list& entries) noexcept {
    const boost::intrusive_ptr<map_state> keep(this);
    while (!entries.empty()) {
      node& entry = entries.front<node>();
      entry.unlink();
      store_.destroy(entry);
    }
  }

  void unlist(node& entry) noexcept {
    order().erase(entry);
    table_.erase(entry);
  }

  /// Gives the callback every entry that has expired or been evicted.
  void deliver_expired() {
    // A callback that calls `close` would otherwise recurse once for each entry.
    if (std::exchange(closing_, true)) return;
    const scope_exit however_it_ends([this] {
      closing_ = false;
      rest_if_empty();
    });
    const time_point now = fresh_time();
    std::vector<node*> expired;
    table_.for_each([&](node& entry) {
      if (entry.deadline <= now) expired.push_back(&entry);
    });
    for (node* const entry : expired) {
      unlist(*entry);
      hand_over(*entry, now);
    }
    while (has_callbacks_to_make()) deliver_next();
  }

  /// Empties the table. The entries that had expired by `now` go on to the callback.
  void remove_live(list& live, time_point now) noexcept {
    table_.clear([&](node& entry) {
      order().erase(entry);
      if (entry.deadline <= now) {
        hand_over(entry, now);
      } else {
        live.push_back(entry);
      }
    });
  }

  removal_callback on_expiry_;
  map_capacity capacity_;
  bool closed_ = false;
  bool closing_ = false;  // `close` is calling the callback.
  entry_store<node> store_;
  table table_;
};

}  // namespace tickwheel::detail
