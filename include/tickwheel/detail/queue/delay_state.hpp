#pragma once

#include <tickwheel/detail/asio/timer_base.hpp>
#include <tickwheel/detail/queue/queue_entry.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/detail/support/slab_store.hpp>
#include <tickwheel/error.hpp>

#include <algorithm>
#include <bit>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace tickwheel::detail {

struct delay_ticket {
  std::uintptr_t queue = 0;
  std::uint64_t serial = 0;
  std::uintptr_t cell = 0;
  std::uint32_t slab = 0;

  friend auto operator<=>(const delay_ticket&, const delay_ticket&) = default;
};

/// The values of a `delay_queue`. They have a mutex of their own, taken before the engine's lock,
/// because moving one runs the user's code.
template <std::move_constructible T>
class delay_state : pinned {
 public:
  delay_state(const asio::any_io_executor& ex, call_site site)
      : made_at(site), timer(executor_ref(ex), std::in_place) {}

  // Values that were set aside for consumers that never came.
  ~delay_state() {
    timer.retire();
    for_each_value([](node& entry) { entry.clear(); });
  }

  /// Returns nothing, and leaves `value` alone, if closed.
  template <class Value>
  std::optional<delay_ticket> push(time_point when, Value&& value) {
    const std::lock_guard held(mutex_);
    if (closed_) return std::nullopt;
    const slab_store::cell room = nodes_.take();
    node& entry = *new (room.memory) node;
    entry.slab = room.slab;
    scope_exit undo([&] { nodes_.give_back(room); });
    std::construct_at(std::addressof(entry.value), std::forward<Value>(value));
    undo.dismiss();
    entry.serial = ++serial_;
    timer.entry.insert(entry, when);
    return delay_ticket{address(), entry.serial, std::bit_cast<std::uintptr_t>(room.memory),
                        room.slab};
  }

  bool reschedule(const delay_ticket& ticket, time_point when) {
    const std::lock_guard held(mutex_);
    node* const entry = find(ticket);
    return entry != nullptr && timer.entry.move(*entry, when);
  }

  std::optional<T> erase(const delay_ticket& ticket) {
    const std::lock_guard held(mutex_);
    node* const entry = find(ticket);
    return take(entry != nullptr && timer.entry.remove(*entry) ? entry : nullptr);
  }

  std::optional<time_point> expiry(const delay_ticket& ticket) {
    const std::lock_guard held(mutex_);
    const node* const entry = find(ticket);
    if (entry == nullptr || !timer.entry.holds(*entry)) return std::nullopt;
    return entry->deadline;
  }

  std::optional<T> try_pop() {
    const std::lock_guard held(mutex_);
    return take(timer.entry.remove_due());
  }

  /// For a consumer whose wait has fired.
  std::optional<T> collect() {
    const std::lock_guard held(mutex_);
    return take(&timer.entry.collect());
  }

  std::vector<T> take_all() {
    const std::lock_guard held(mutex_);
    std::vector<node*> left;
    for_each_value([&](node& entry) { left.push_back(&entry); });
    std::sort(left.begin(), left.end(), [](const node* a, const node* b) { return *a < *b; });
    std::vector<T> values;
    values.reserve(left.size());
    for (node* entry : left) {
      if (timer.entry.remove(*entry)) values.push_back(take(entry).value());
    }
    return values;
  }

  /// Consumers complete with `why` from now on.
  void close(outcome why) noexcept {
    const std::lock_guard held(mutex_);
    closed_ = true;
    timer.core().close(timer.entry, why);
  }

  /// Destroys the values now, although consumers keep this object for a little longer.
  void discard() noexcept {
    close(outcome::aborted);
    list dying;
    {
      const std::lock_guard held(mutex_);
      for_each_value([&](node& entry) {
        if (!timer.entry.remove(entry)) return;
        entry.serial = 0;
        dying.push_back(entry);
      });
    }
    // Outside the lock: a value's destructor may use its key.
    for (list_node* each = dying.next; each != &dying; each = each->next) {
      static_cast<node*>(each)->clear();
    }
  }

  [[nodiscard]] bool closed() noexcept {
    const std::lock_guard held(mutex_);
    return closed_;
  }

 private:
  /// Stays in its cell after the value has left, so that a stale key finds a serial of zero.
  struct node : delayed {
    node() noexcept {}
    ~node() {}

    void clear() noexcept {
      serial = 0;
      std::destroy_at(std::addressof(value));
    }

    std::uint32_t slab = 0;
    std::uint64_t serial = 0;
    union {
      T value;
    };
  };

  [[nodiscard]] std::uintptr_t address() const noexcept {
    return std::bit_cast<std::uintptr_t>(this);
  }

  node* find(const delay_ticket& ticket) noexcept {
    auto* const entry = std::bit_cast<node*>(ticket.cell);
    if (ticket.queue != address() || !nodes_.has({entry, ticket.slab})) return nullptr;
    return entry->serial == ticket.serial ? entry : nullptr;
  }

  template <std::invocable<node&> Visit>
  void for_each_value(Visit visit) {
    nodes_.for_each([&](void* cell) {
      if (auto& entry = *static_cast<node*>(cell); entry.serial != 0) visit(entry);
    });
  }

  /// `removed` is null, or has left the timer.
  std::optional<T> take(delayed* removed) {
    if (removed == nullptr) return std::nullopt;
    auto& entry = static_cast<node&>(*removed);
    const scope_exit however_it_ends([&] {
      entry.clear();
      nodes_.give_back({&entry, entry.slab});
    });
    return std::optional<T>(std::in_place, std::move(entry.value));
  }

  std::mutex mutex_;
  slab_store nodes_{sizeof(node), alignof(node)};

  // A key names its queue by address, since each module of a program would have a counter of its
  // own. Serials start at the time in nanoseconds, above those of an earlier queue at that address.
  std::uint64_t serial_ =
      static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  bool closed_ = false;

 public:
  const call_site made_at;

  // Last, so that it lets go of the nodes before they are destroyed.
  timer_base<queue_entry, asio::any_io_executor> timer;
};

/// Completes one `async_pop` with a `Result`.
template <class T, class Result>
struct consumer {
  template <class Handler>
  void operator()(Handler&& handler, error_code ec) && {
    std::optional<T> value = ec ? std::nullopt : queue->collect();
    if constexpr (std::same_as<Result, T>) {
      std::forward<Handler>(handler)(ec, value ? std::move(*value) : T());
    } else {
      std::forward<Handler>(handler)(ec, std::move(value));
    }
  }

  std::shared_ptr<delay_state<T>> queue;
};

}  // namespace tickwheel::detail
