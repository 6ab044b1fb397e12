#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/map/map_state.hpp>
#include <tickwheel/detail/support/callback.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/map_capacity.hpp>
#include <tickwheel/removal_cause.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

namespace tickwheel {

/// A hash map whose entries have a time to live.
///
/// An entry is *live* until that time runs out. From that moment it cannot be found or renewed,
/// even if the loop has stalled. Each entry leaves the map exactly once: you remove or replace it,
/// or it is handed to the callback.
///
/// The map grows and shrinks a small part at a time, so a call is short at any size. Only
/// `for_each`, `erase_if`, `clear`, `close` and destruction visit every entry.
///
/// While it has entries it counts as one pending wait, and keeps `run()` alive unless it is in the
/// background.
///
/// Thread safety: entries expire on the map's executor, one at a time. The callback may always use
/// the map. Other code shares it with the expiries, so on several threads give the map a strand and
/// use it there. In a build with assertions, two threads inside one map fail an assertion.
template <std::move_constructible Key, std::move_constructible Value,
          std::move_constructible Hash = detail::default_hash<Key>,
          std::move_constructible Equal = std::equal_to<>>
class expiring_map {
  using state = detail::map_state<Key, Value, Hash, Equal>;
  using node = typename state::node;

 public:
  using executor_type = detail::asio::any_io_executor;  ///< Where the callback runs.
  using key_type = Key;                                 ///< The keys.
  using mapped_type = Value;                            ///< The values.

  /// What lookups take: `std::string_view` for `std::string` keys, if `Hash` and `Equal` accept
  /// that, and otherwise `const Key&`.
  using key_view = typename state::key_view;

  /// Is given each entry that expires or is evicted. It runs inside no call on the map but
  /// `close`, and may use or destroy the map. If it throws, the exception leaves `run()`, and the
  /// next `run()` carries on with the other entries. One that returns an `awaitable` does not
  /// compile.
  ///
  /// By the time that it runs, the same key may have been inserted again.
  using expiry_callback = detail::callback<Key, Value>;

  /// Takes an executor or an execution context, and the entries' usual time to live. The map keeps
  /// `hash` and `equal`, and uses them for every key.
  ///
  /// Throws `std::invalid_argument` unless the time to live is positive.
  expiring_map(const detail::executor_or_context<>& ex, clamped_duration time_to_live,
               expiry_callback on_expiry = nullptr, const map_capacity& capacity = {},
               Hash hash = Hash(), Equal equal = Equal())
      : time_to_live_(checked(time_to_live)),
        state_(new state(ex, ignoring_cause(std::move(on_expiry)), capacity, std::move(hash),
                         std::move(equal)),
               false) {}

  /// As above, with a callback that takes a `removal_cause` after the key and the value. One that
  /// can be called either way is called without the cause.
  template <class Callback>
    requires(!std::convertible_to<Callback, expiry_callback> &&
             std::convertible_to<Callback, typename state::removal_callback>)
  expiring_map(const detail::executor_or_context<>& ex, clamped_duration time_to_live,
               Callback on_removal, const map_capacity& capacity = {}, Hash hash = Hash(),
               Equal equal = Equal())
      : time_to_live_(checked(time_to_live)),
        state_(new state(ex, std::move(on_removal), capacity, std::move(hash), std::move(equal)),
               false) {}

  /// The entries move along. `other` may then only be destroyed or assigned to.
  expiring_map(expiring_map&& other) noexcept = default;

  /// Destroys this map's entries, and takes those of `other`.
  expiring_map& operator=(expiring_map&& other) noexcept {
    expiring_map old(std::move(other));
    time_to_live_ = old.time_to_live_;
    state_.swap(old.state_);
    return *this;
  }

  expiring_map(const expiring_map&) = delete;             ///< Move-only.
  expiring_map& operator=(const expiring_map&) = delete;  ///< Move-only.

  /// Destroys the entries, without a callback.
  ~expiring_map() {
    if (state_) inside()->clear(true);
  }

  /// The executor on which entries expire.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return state_->executor(); }

  /// Adds an entry, in place of any live one with that key, and returns the address of its value.
  ///
  /// Returns null, and leaves `value` as it was, if the map is closed, or is full and refuses. Also
  /// returns null if the destructor of the old value removed the new one.
  ///
  /// Throws `system_error` with `error::too_many_timers` if the map is empty and the context has
  /// reached `wheel_options::max_pending`.
  template <std::convertible_to<Value> From = Value>
  Value* insert_or_assign(Key key, From&& value) {
    return value_of(inside()->insert(std::move(key), std::forward<From>(value), time_to_live_));
  }

  /// As above, with a time to live for this entry alone. If that is not positive, the entry has
  /// expired already: it goes to the callback, and evicts no other.
  template <std::convertible_to<Value> From = Value>
  Value* insert_or_assign(Key key, From&& value, clamped_duration time_to_live) {
    return value_of(inside()->insert(std::move(key), std::forward<From>(value), time_to_live));
  }

  /// Returns the key's live value, without renewing it. If there is none, adds an entry with the
  /// usual time to live, and only then builds the key and, from `args`, the value.
  ///
  /// Adding can return null or throw, as `insert_or_assign` does.
  template <class... Args>
    requires std::constructible_from<Key, key_view> && std::constructible_from<Value, Args...>
  Value* find_or_emplace(key_view key, Args&&... args) {
    return value_of(
        inside()->find_or_emplace(false, time_to_live_, key, std::forward<Args>(args)...));
  }

  /// As above, but moves from `key` if it adds an entry.
  template <std::same_as<Key> Movable, class... Args>
    requires std::constructible_from<Value, Args...>
  Value* find_or_emplace(Movable&& key, Args&&... args) {
    return value_of(inside()->find_or_emplace(false, time_to_live_, std::forward<Movable>(key),
                                              std::forward<Args>(args)...));
  }

  /// As `find_or_emplace`, but an entry that it finds is renewed, as by `touch`.
  template <class... Args>
    requires std::constructible_from<Key, key_view> && std::constructible_from<Value, Args...>
  Value* touch_or_emplace(key_view key, Args&&... args) {
    return value_of(
        inside()->find_or_emplace(true, time_to_live_, key, std::forward<Args>(args)...));
  }

  /// As above, but moves from `key` if it adds an entry.
  template <std::same_as<Key> Movable, class... Args>
    requires std::constructible_from<Value, Args...>
  Value* touch_or_emplace(Movable&& key, Args&&... args) {
    return value_of(inside()->find_or_emplace(true, time_to_live_, std::forward<Movable>(key),
                                              std::forward<Args>(args)...));
  }

  /// The key's live value, or null. Finding an entry does not renew it. The value stays at that
  /// address until the entry leaves the map.
  [[nodiscard]] Value* find(key_view key) { return value_of(inside()->find(key)); }

  /// As above.
  [[nodiscard]] const Value* find(key_view key) const { return value_of(inside()->find(key)); }

  /// Whether the key has a live entry.
  [[nodiscard]] bool contains(key_view key) const { return find(key) != nullptr; }

  /// Starts a live entry's time to live afresh. Returns false if there is none.
  bool touch(key_view key) { return inside()->touch(key); }

  /// Removes a live entry, and returns its value.
  std::optional<Value> take(key_view key) {
    const access map = inside();
    const auto entry = map->remove(key);
    if (!entry) return std::nullopt;
    return std::optional<Value>(std::in_place, std::move(entry->value));
  }

  /// Removes a live entry. Returns false if there is none.
  bool erase(key_view key) { return inside()->remove(key) != nullptr; }

  /// Calls `visit(key, value)` for each live entry, in no particular order, and renews none.
  ///
  /// `visit` may use the map. Entries that it adds are not visited. Those that it removes are not
  /// visited afterwards, and are destroyed when the walk ends.
  template <std::invocable<const Key&, Value&> Visit>
  void for_each(Visit&& visit) {
    detail::refuse_coroutine<Visit, const Key&, Value&>();
    inside()->for_each(
        [&](node& entry) { std::invoke(visit, std::as_const(entry.key), entry.value); });
  }

  /// As above.
  template <class Visit>  // Unconstrained, or a generic visitor that writes would not compile.
  void for_each(Visit&& visit) const {
    detail::refuse_coroutine<Visit, const Key&, const Value&>();
    inside()->for_each([&](const node& entry) { std::invoke(visit, entry.key, entry.value); });
  }

  /// Erases each live entry for which `chosen(key, value)` is true, and returns how many. They do
  /// not go to the callback. `chosen` may use the map, as in `for_each`.
  template <std::predicate<const Key&, Value&> Chosen>
  std::size_t erase_if(Chosen&& chosen) {
    return inside()->erase_if([&](node& entry) -> bool {
      return std::invoke(chosen, std::as_const(entry.key), entry.value);
    });
  }

  /// Erases every live entry. Those that have expired still go to the callback.
  void clear() noexcept { inside()->clear(false); }

  /// Refuses inserts from now on, and empties the map. Entries that have expired or been evicted go
  /// to the callback, inside this call. The live ones are returned, in no particular order.
  ///
  /// If the callback throws, the other entries stay, and `close` may be called again.
  std::vector<std::pair<Key, Value>> close() { return inside()->close(); }

  /// Whether `close` has been called.
  [[nodiscard]] bool is_closed() const noexcept { return inside()->closed(); }

  /// In the background, entries expire while the context has other work, but do not keep `run()`
  /// alive. A map starts in the foreground.
  void set_background(bool background) noexcept { inside()->set_background(background); }

  /// The number of entries. One that has just expired may count until the loop has removed it.
  [[nodiscard]] std::size_t size() const noexcept { return inside()->size(); }

  /// Whether `size()` is zero.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  /// The state, for the length of one call.
  class access {
   public:
    explicit access(state& map) noexcept : map_(&map), scope_(map.threads()) {}

    state* operator->() const noexcept { return map_; }

   private:
    state* map_;
    detail::thread_check::scope scope_;
  };

  [[nodiscard]] access inside() const noexcept { return access(*state_); }

  static clamped_duration checked(clamped_duration time_to_live) {
    detail::require_positive("the expiring_map's time to live", time_to_live);
    return time_to_live;
  }

  static typename state::removal_callback ignoring_cause(expiry_callback on_expiry) {
    if (!on_expiry) return nullptr;
    return [call = std::move(on_expiry)](Key&& key, Value&& value, removal_cause /*cause*/) {
      call(std::move(key), std::move(value));
    };
  }

  static Value* value_of(node* entry) noexcept {
    return entry == nullptr ? nullptr : std::addressof(entry->value);
  }

  clamped_duration time_to_live_;
  boost::intrusive_ptr<state> state_;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
