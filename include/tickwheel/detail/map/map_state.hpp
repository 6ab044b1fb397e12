#pragma once

#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/map/expiry_order.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>
#include <tickwheel/map_capacity.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <boost/unordered/unordered_flat_set.hpp>

#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace tickwheel::detail {

/// Strings hash as views, so that a lookup need not make one.
template <class Key>
using default_hash =
    std::hash<std::conditional_t<std::same_as<Key, std::string>, std::string_view, Key>>;

/// The entries of an `expiring_map`, and the one alarm for them all. Only the alarm is shared with
/// the wheel's threads; the rest belongs to the map's executor.
///
/// An entry is live, in `table_` and `order_`; or it is `leaving_`, and awaits the callback.
template <class Key, class Value, class Hash, class Equal>
class map_state final : public limit {
 public:
  using callback = std::function<void(Key, Value)>;
  using key_view =
      std::conditional_t<std::same_as<Key, std::string> &&
                             std::invocable<const Hash&, std::string_view> &&
                             std::predicate<const Equal&, const Key&, std::string_view>,
                         std::string_view, const Key&>;

  struct node : expiring {
    template <class From>
    node(Key&& own_key, From&& from) : key(std::move(own_key)), value(std::forward<From>(from)) {}

    Key key;
    Value value;
  };

  map_state(asio::any_io_executor ex, callback on_expiry, const map_capacity& capacity)
      : executor_(std::move(ex)),
        core_(driver_of(executor_).core()),
        on_expiry_(std::move(on_expiry)),
        capacity_(capacity),
        order_(core_.clock(), capacity.max_size != 0 && capacity.when_full == when_full::evict) {}

  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] std::size_t size() const noexcept { return table_.size(); }

  [[nodiscard]] node* find(key_view key) const {
    const auto found = table_.find(key);
    return found == table_.end() || order_.has_expired(**found) ? nullptr : *found;
  }

  bool touch(key_view key) {
    const auto found = table_.find(key);
    if (found == table_.end()) return false;
    const time_point now = core_.clock().now();
    if ((*found)->deadline <= now) return false;
    order_.renew(**found, now);
    return true;
  }

  std::unique_ptr<node> remove(key_view key) {
    const auto found = table_.find(key);
    if (found == table_.end() || order_.has_expired(**found)) return nullptr;
    std::unique_ptr<node> entry(*found);
    order_.erase(*entry);
    table_.erase(found);
    shrink();
    return entry;
  }

  /// Returns null, and leaves `value` alone, if the map is full. Also returns null if the
  /// destructor of a value that this replaces removes the new one.
  template <class From>
  node* insert(Key&& key, From&& value, duration time_to_live) {
    std::unique_ptr<node> replaced;
    node* const entry = put(std::move(key), std::forward<From>(value), time_to_live, replaced);
    if (!replaced) return entry;
    const boost::intrusive_ptr<map_state> keep(this);
    const Key same(std::move(replaced->key));
    replaced.reset();
    const auto found = table_.find(key_view(same));
    return found == table_.end() ? nullptr : static_cast<node*>(*found);
  }

  /// Entries that have expired still go to the callback, unless `all`.
  void clear(bool all) noexcept {
    list dying;
    for (node* const entry : table_) {
      order_.erase(*entry);
      const bool expired = !all && order_.has_expired(*entry);
      (expired ? leaving_ : dying).push_back(*entry);
      joined_ += expired ? 1 : 0;
    }
    table_.clear();
    if (all) dying.take_all(leaving_);
    if (!leaving_.empty()) ring_by(core_.clock().now());
    shrink();
    while (!dying.empty()) pop(dying);
  }

 private:
  /// The table's element. A node may give way to another with the same key.
  struct link {
    link(node* entry) noexcept : target(entry) {}
    operator node*() const noexcept { return target; }
    node& operator*() const noexcept { return *target; }
    node* operator->() const noexcept { return target; }

    mutable node* target;
  };

  struct by_key {
    using is_transparent = void;

    static key_view key_of(const link& entry) noexcept { return entry->key; }
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): used within one expression.
    static key_view key_of(key_view key) noexcept { return key; }

    template <class A>
    std::size_t operator()(const A& a) const {
      return Hash()(key_of(a));
    }

    template <class A, class B>
    bool operator()(const A& a, const B& b) const {
      return Equal()(key_of(a), key_of(b));
    }
  };

  ~map_state() = default;

  void destroy() noexcept override { delete this; }
  [[nodiscard]] engine& core() const noexcept override { return core_; }
  bool should_visit(held_lock& /*held*/, time_point /*now*/) override { return true; }
  [[nodiscard]] origin_id source(origin_table& origins) const noexcept override {
    return origins.id_of({.kind = tool::map});
  }
  void visit(time_point now) override { dispatch_visit(executor_, *this, {now}); }

  template <class From>
  node* put(Key&& key, From&& value, duration time_to_live, std::unique_ptr<node>& replaced) {
    const time_point now = core_.clock().now();
    if (full_for(key, now) && capacity_.when_full == when_full::refuse) return nullptr;
    enroll();
    const scope_exit if_left_empty([this] { rest_if_empty(); });
    auto entry = std::make_unique<node>(std::move(key), std::forward<From>(value));
    entry->time_to_live = time_to_live;
    if (const auto [place, added] = table_.insert(entry.get()); !added) {
      node& old = *std::exchange((*place).target, entry.get());
      order_.erase(old);
      if (old.deadline <= now) {
        hand_over(old, now);
      } else {
        replaced.reset(&old);
      }
    }
    if (capacity_.max_size != 0 && table_.size() > capacity_.max_size) {
      auto& victim = static_cast<node&>(order_.least_recently_used());
      order_.erase(victim);
      table_.erase(link{&victim});
      hand_over(victim, now);
    }
    ring_by(order_.insert(*entry, now));
    return entry.release();
  }

  static std::unique_ptr<node> pop(list& entries) noexcept {
    std::unique_ptr<node> entry(&entries.front<node>());
    static_cast<wheel_node&>(*entry).unlink();
    return entry;
  }

  bool collect(time_point now, std::size_t budget) noexcept {
    return order_.collect(now, budget, [this](expiring& entry) {
      table_.erase(link{&static_cast<node&>(entry)});
      leaving_.push_back(entry);
      ++joined_;
    });
  }

  /// Entries that have expired make room first.
  bool full_for(key_view key, time_point now) {
    if (capacity_.max_size == 0 || table_.size() < capacity_.max_size) return false;
    while (table_.size() >= capacity_.max_size && !collect(now, 64)) {
    }
    if (!leaving_.empty()) ring_by(now);
    return table_.size() >= capacity_.max_size && !table_.contains(key);
  }

  void hand_over(node& entry, time_point now) noexcept {
    entry.deadline = std::min(entry.deadline, now);
    leaving_.push_back(entry);
    ++joined_;
    ring_by(now);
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
    if ((when >= rings_at_ && joined_ == 0) || !enrolled()) return;
    const held_lock held = core_.lock();
    backlog_ += std::exchange(joined_, 0);
    core_.set(held, *this, rings_at_ = std::min(when, rings_at_), core_.now(held));
  }

  void rest_if_empty() noexcept {
    if (!table_.empty() || !leaving_.empty() || !enrolled()) return;
    core_.withdraw(core_.lock(), *this, outcome::fired);
  }

  /// Gives the table's memory back once it is mostly empty.
  void shrink() noexcept {
    rest_if_empty();
    if (table_.bucket_count() < 4096 || table_.size() > table_.bucket_count() / 16) return;
    try {
      table_.rehash(0);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the large table still works.
    }
  }

  [[nodiscard]] std::size_t backlog(time_point /*horizon*/,
                                    std::size_t /*most*/) noexcept override {
    return backlog_;
  }

  // One callback for each visit, so that each is an Asio handler of its own.
  void act(held_lock& held, const errand& what) override {
    const std::size_t budget = core_.budget(held);
    const time_point now = core_.now(held);
    backlog_ = leaving_.empty() ? 0 : backlog_ - std::min<std::size_t>(backlog_, 1);
    held.unlock();
    const bool collected = leaving_.empty();
    if (collected) collect(now, budget);
    const scope_exit afterwards([&] {
      // The alarm then asks for as many visits as there are callbacks to make.
      if (leaving_.empty() && !collected) collect(now, budget);
      rings_at_ = never;
      ring_by(leaving_.empty() ? order_.next_look() : std::min(now, what.rang_at));
      shrink();
    });
    if (leaving_.empty()) return;
    if (collected) --joined_;
    const std::unique_ptr<node> entry = pop(leaving_);
    core_.count_fired(core_.lock(), *this, entry->deadline);
    if (on_expiry_) on_expiry_(std::move(entry->key), std::move(entry->value));
  }

  asio::any_io_executor executor_;
  engine& core_;
  callback on_expiry_;
  map_capacity capacity_;
  time_point rings_at_ = never;
  boost::unordered_flat_set<link, by_key, by_key> table_;
  expiry_order order_;
  list leaving_;
  std::size_t joined_ = 0;   // Entries in `leaving_` that `backlog_` does not count yet.
  std::size_t backlog_ = 0;  // Under the engine's lock.
};

}  // namespace tickwheel::detail
