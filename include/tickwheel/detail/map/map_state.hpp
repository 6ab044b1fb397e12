#pragma once

#include <tickwheel/detail/core/time_slice.hpp>
#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/map/entry_store.hpp>
#include <tickwheel/detail/map/entry_table.hpp>
#include <tickwheel/detail/map/expiry_order.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>
#include <tickwheel/map_capacity.hpp>
#include <tickwheel/removal_cause.hpp>
#include <tickwheel/wheel_timer_service.hpp>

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

/// The entries of an `expiring_map`, and the one alarm for them all. Only the alarm is shared with
/// the wheel's threads; the rest belongs to the map's executor.
///
/// An entry is live, in `table_` and `order_`; or it is `leaving_`, and awaits the callback.
///
/// The user's constructors and destructors may use the map, and a destructor may destroy it. So
/// they run only while everything is consistent.
template <class Key, class Value, class Hash, class Equal>
class map_state final : public limit {
 public:
  using callback = std::function<void(Key&&, Value&&, removal_cause)>;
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

  map_state(asio::any_io_executor ex, callback on_expiry, const map_capacity& capacity)
      : executor_(std::move(ex)),
        core_(driver_of(executor_).core()),
        on_expiry_(std::move(on_expiry)),
        capacity_(capacity),
        order_(core_.clock(), evicts()) {}

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] std::size_t size() const noexcept { return table_.size(); }
  [[nodiscard]] bool closed() const noexcept { return closed_; }

  [[nodiscard]] node* find(key_view key) const {
    return if_live(table_.find(key, table::hash_of(key)));
  }

  bool touch(key_view key) { return renew(table_.find(key, table::hash_of(key))) != nullptr; }

  node_ptr remove(key_view key) {
    node* const entry = find(key);
    if (entry == nullptr) return nullptr;
    unlist(*entry);
    shrink();
    return own(entry);
  }

  /// Returns null, and leaves `value` alone, if the map is full or closed. Also returns null if the
  /// destructor of a value that this replaces removes the new one.
  template <class From>
  node* insert(Key&& key, From&& value, duration time_to_live) {
    const std::uint32_t hash = table::hash_of(key);
    return add(hash, time_to_live, std::move(key), std::forward<From>(value));
  }

  /// `key` is a `key_view`, or a `Key` to move from.
  template <class KeySource, class... Args>
  node* find_or_emplace(bool renews, duration time_to_live, KeySource&& key, Args&&... args) {
    const std::uint32_t hash = table::hash_of(key);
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
      if (entry->in_table && !order_.has_expired(*entry)) visit(*entry);
    }
  }

  template <std::predicate<node&> Chosen>
  std::size_t erase_if(Chosen chosen) {
    std::size_t erased = 0;
    for_each([&](node& entry) {
      if (!chosen(entry) || !entry.in_table) return;
      unlist(entry);
      shrink();
      store_.destroy(entry);
      ++erased;
    });
    return erased;
  }

  /// Entries that have expired still go to the callback, unless `all`.
  void clear(bool all) noexcept {
    list dying;
    remove_live(dying);
    if (all) dying.take_all(leaving_);
    shrink();
    dispose_all(dying);
  }

  std::vector<std::pair<Key, Value>> close() {
    std::vector<std::pair<Key, Value>> rest;
    rest.reserve(table_.size());
    closed_ = true;
    list live;
    remove_live(live);
    shrink();
    const scope_exit however_it_ends([&] { dispose_all(live); });
    for (list_node* each = live.next; each != &live; each = each->next) {
      auto& entry = static_cast<node&>(*each);
      rest.emplace_back(std::move(entry.key), std::move(entry.value));
    }
    return rest;
  }

 private:
  using table = entry_table<node, key_view, Hash, Equal>;

  /// How many entries an insert into a full map looks at, in search of one that has expired.
  static constexpr std::size_t longest_search = 8192;

  ~map_state() = default;

  void destroy() noexcept override { delete this; }
  [[nodiscard]] engine& core() const noexcept override { return core_; }
  bool should_visit(held_lock& /*held*/, time_point /*now*/) override { return true; }
  void visit(time_point now) override { dispatch_visit(executor_, *this, {now}); }

  [[nodiscard]] bool evicts() const noexcept {
    return capacity_.max_size != 0 && capacity_.when_full == when_full::evict;
  }

  [[nodiscard]] node* if_live(node* entry) const noexcept {
    return entry == nullptr || order_.has_expired(*entry) ? nullptr : entry;
  }

  /// Returns `entry` if it is live.
  node* renew(node* entry) noexcept {
    if (entry == nullptr) return nullptr;
    const time_point now = core_.clock().now();
    if (entry->deadline <= now) return nullptr;
    order_.renew(*entry, now);
    return entry;
  }

  template <class KeySource, class... Args>
  node* add(std::uint32_t hash, duration time_to_live, KeySource&& key, Args&&... args) {
    const time_point now = core_.clock().now();
    if (closed_ || refuses(key, hash, now)) return nullptr;
    enroll();
    scope_exit if_left_empty([this] { rest_if_empty(); });
    node_ptr made = own(store_.make(std::forward<KeySource>(key), std::forward<Args>(args)...));
    made->hash = hash;
    made->time_to_live = time_to_live;
    made->deadline = later_by(now, time_to_live);
    enroll();  // The value's constructor may have emptied the map.
    order_.reserve_one(now);
    node* const old = table_.insert(*made);
    if_left_empty.dismiss();
    node& entry = *made.release();
    if (old != nullptr) order_.erase(*old);
    const bool replaces_live = old != nullptr && old->deadline > now;
    if (old != nullptr && !replaces_live) hand_over(*old, now);
    admit(entry, now);
    return replaces_live ? dispose_replaced(*old, entry) : &entry;
  }

  /// Entries that have expired make room first.
  bool refuses(key_view key, std::uint32_t hash, time_point now) {
    if (capacity_.max_size == 0 || table_.size() < capacity_.max_size) return false;
    order_.collect_some(now, longest_search, [this](expiring& entry) { expire(entry); });
    if (!leaving_.empty()) ring_by(now);
    return !evicts() && table_.size() >= capacity_.max_size && table_.find(key, hash) == nullptr;
  }

  /// `entry` is in the table, and not yet in the order.
  void admit(node& entry, time_point now) noexcept {
    if (entry.deadline <= now) {
      table_.erase(entry);
      return hand_over(entry, now);
    }
    if (evicts() && table_.size() > capacity_.max_size) {
      auto& victim = static_cast<node&>(order_.least_recently_used());
      unlist(victim);
      hand_over(victim, now);
    }
    ring_by(order_.insert(entry, now));
  }

  /// Returns what is left of `successor` after the old value's destructor has run.
  node* dispose_replaced(node& old, node& successor) {
    node_ptr replaced = own(&old);
    if (store_.walking()) return &successor;
    const boost::intrusive_ptr<map_state> keep(this);
    if (!successor.in_table) {
      // It awaits the callback, and only the map's destruction can take it from there.
      replaced.reset();
      return leaving_.empty() ? nullptr : &successor;
    }
    const std::uint32_t hash = old.hash;
    const Key same(std::move(old.key));
    replaced.reset();
    return table_.find(same, hash);
  }

  node_ptr own(node* entry) noexcept { return node_ptr(entry, disposer{this}); }

  node_ptr pop(list& entries) noexcept {
    node& entry = entries.front<node>();
    entry.unlink();
    return own(&entry);
  }

  void dispose(node& entry) noexcept {
    // The memory goes back to the store after a destructor that may have destroyed the map.
    const boost::intrusive_ptr<map_state> keep(std::is_trivially_destructible_v<node> ? nullptr
                                                                                      : this);
    store_.destroy(entry);
  }

  void dispose_all(list& entries) noexcept {
    const boost::intrusive_ptr<map_state> keep(this);
    while (!entries.empty()) store_.destroy(*pop(entries).release());
  }

  void unlist(node& entry) noexcept {
    order_.erase(entry);
    table_.erase(entry);
  }

  /// Empties the table. The entries that have expired go on to the callback.
  void remove_live(list& live) noexcept {
    table_.clear([&](node& entry) {
      order_.erase(entry);
      (order_.has_expired(entry) ? leaving_ : live).push_back(entry);
    });
    if (!leaving_.empty()) ring_by(core_.clock().now());
  }

  /// `entry` has left the order.
  void expire(expiring& entry) noexcept {
    table_.erase(static_cast<node&>(entry));
    leaving_.push_back(entry);
  }

  bool collect(time_point now, std::size_t budget) noexcept {
    return order_.collect(now, budget, [this](expiring& entry) { expire(entry); });
  }

  /// `entry` has left the table and the order.
  void hand_over(node& entry, time_point now) noexcept {
    entry.evicted = entry.deadline > now;
    entry.deadline = std::min(entry.deadline, now);
    leaving_.push_back(entry);
    ring_by(now);
  }

  void call_back(node& entry) {
    if (!on_expiry_) return;
    on_expiry_(std::move(entry.key), std::move(entry.value),
               entry.evicted ? removal_cause::evicted : removal_cause::expired);
  }

  void enroll() {
    if (enrolled()) return;
    held_lock held = core_.lock();
    if (!core_.enroll(held, *this)) {
      const error why = core_.closed(held) ? error::stopped : error::too_many_timers;
      held.unlock();
      throw system_error(why, "tickwheel: cannot insert into the expiring_map");
    }
    core_.set(held, *this, rings_at_ = never, time_point::min());
  }

  void ring_by(time_point when) noexcept {
    if (when >= rings_at_ || !enrolled()) return;
    const held_lock held = core_.lock();
    core_.set(held, *this, rings_at_ = when, core_.now(held));
  }

  void rest_if_empty() noexcept {
    if (!table_.empty() || !leaving_.empty() || !enrolled()) return;
    core_.withdraw(core_.lock(), *this, outcome::fired);
  }

  void shrink() noexcept {
    order_.shrink();
    rest_if_empty();
  }

  void act(held_lock& held, const errand& /*what*/) override {
    const time_point now = core_.now(held);
    time_slice slice(core_.clock().is_virtual());
    slice.begin(now, core_.deliveries().slice_length(held));
    held.unlock();
    rings_at_ = time_point::min();
    const scope_exit afterwards([&] {
      rings_at_ = never;
      ring_by(leaving_.empty() ? order_.next_look() : now);
      shrink();
    });
    for (bool collected = false; !slice.over() && !(collected && leaving_.empty());) {
      std::size_t steps = 1;
      if (leaving_.empty()) {
        collected = collect(now, steps = 32);
      } else {
        const node_ptr entry = pop(leaving_);
        core_.count_fired(core_.lock(), *this, entry->deadline);
        call_back(*entry);
      }
      if (slice.spend(steps)) slice.note_time(core_.clock().now());
    }
  }

  asio::any_io_executor executor_;
  engine& core_;
  callback on_expiry_;
  map_capacity capacity_;
  time_point rings_at_ = never;
  bool closed_ = false;
  entry_store<node> store_;
  table table_;
  expiry_order order_;
  list leaving_;
};

}  // namespace tickwheel::detail
