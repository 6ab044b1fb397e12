#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/map/map_state.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/map_capacity.hpp>

#include <concepts>
#include <functional>
#include <optional>

namespace tickwheel {

/// A hash map whose entries have a time to live.
///
/// From the moment that an entry expires it is never found or renewed, even if the loop has
/// stalled. Each entry leaves exactly once: taken, erased, replaced, or handed to the expiry
/// callback.
///
/// While it has entries it counts as one pending wait, and keeps `run()` alive.
///
/// Thread safety: entries expire on the map's executor, so use the map only there. On several
/// threads that must be a strand.
template <std::move_constructible Key, std::move_constructible Value,
          std::default_initializable Hash = detail::default_hash<Key>,
          std::default_initializable Equal = std::equal_to<>>
class expiring_map {
  using state = detail::map_state<Key, Value, Hash, Equal>;

 public:
  using executor_type = detail::asio::any_io_executor;  ///< Where the callback runs.
  using key_type = Key;                                 ///< The keys.
  using mapped_type = Value;                            ///< The values.

  /// What lookups take: `std::string_view` for `std::string` keys, if `Hash` and `Equal` accept
  /// that, and otherwise `const Key&`.
  using key_view = typename state::key_view;

  /// Gets each entry that expires or is evicted. It never runs inside a call on the map, and may
  /// use or destroy the map. Its exception leaves `run()`, and the next `run()` carries on.
  using expiry_callback = std::function<void(Key, Value)>;

  /// Takes an executor or an execution context, and the entries' usual time to live.
  ///
  /// Throws `std::invalid_argument` unless that is positive.
  expiring_map(const detail::executor_or_context<>& ex, clamped_duration time_to_live,
               expiry_callback on_expiry = nullptr, const map_capacity& capacity = {})
      : time_to_live_(checked(time_to_live)),
        state_(new state(ex.get(), std::move(on_expiry), capacity), false) {}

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
    if (state_) state_->clear(true);
  }

  /// The executor on which entries expire.
  [[nodiscard]] const executor_type& get_executor() const noexcept { return state_->executor(); }

  /// Adds an entry, in place of any live one with that key. Returns its value; or null, leaving
  /// `value` as it was, if the map is full and refuses. Also null if the destructor of the old
  /// value removed the new one.
  ///
  /// Throws `system_error` with `error::too_many_timers` if the pending cap leaves the map no room.
  template <std::convertible_to<Value> From = Value>
  Value* insert_or_assign(Key key, From&& value) {
    return value_of(state_->insert(std::move(key), std::forward<From>(value), time_to_live_));
  }

  /// As above, with a time to live of its own. If that is not positive, it has expired already.
  template <std::convertible_to<Value> From = Value>
  Value* insert_or_assign(Key key, From&& value, clamped_duration time_to_live) {
    return value_of(state_->insert(std::move(key), std::forward<From>(value), time_to_live));
  }

  /// The live value, or null. It stays at that address until it leaves. Finding does not renew it.
  [[nodiscard]] Value* find(key_view key) { return value_of(state_->find(key)); }

  /// As above.
  [[nodiscard]] const Value* find(key_view key) const { return value_of(state_->find(key)); }

  /// Whether the key has a live entry.
  [[nodiscard]] bool contains(key_view key) const { return find(key) != nullptr; }

  /// Starts a live entry's time to live afresh. Returns false if there is none.
  bool touch(key_view key) { return state_->touch(key); }

  /// Removes a live entry, and returns its value.
  std::optional<Value> take(key_view key) {
    const auto entry = state_->remove(key);
    if (!entry) return std::nullopt;
    return std::optional<Value>(std::in_place, std::move(entry->value));
  }

  /// Removes a live entry. Returns false if there is none.
  bool erase(key_view key) { return state_->remove(key) != nullptr; }

  /// Erases every live entry. Those that have expired still go to the callback.
  void clear() noexcept { state_->clear(false); }

  /// The number of entries. One that has expired may count until the loop gets to it.
  [[nodiscard]] std::size_t size() const noexcept { return state_->size(); }

  /// Whether `size()` is zero.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

 private:
  static clamped_duration checked(clamped_duration time_to_live) {
    detail::require_positive("the expiring_map's time to live", time_to_live);
    return time_to_live;
  }

  static Value* value_of(typename state::node* entry) noexcept {
    return entry == nullptr ? nullptr : std::addressof(entry->value);
  }

  clamped_duration time_to_live_;
  boost::intrusive_ptr<state> state_;
};

}  // namespace tickwheel
