#pragma once

#include <tickwheel/detail/asio/timer_base.hpp>
#include <tickwheel/detail/queue/delay_gate.hpp>
#include <tickwheel/error.hpp>

#include <algorithm>
#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

namespace tickwheel::detail {

/// Makes a key of one queue stale for every other.
inline std::uint64_t next_queue_id() noexcept {
  static std::atomic<std::uint64_t> latest{0};
  return latest.fetch_add(1, std::memory_order_relaxed) + 1;
}

struct delay_ticket {
  std::uint64_t queue = 0;
  std::uint64_t serial = 0;
  std::size_t index = 0;

  friend auto operator<=>(const delay_ticket&, const delay_ticket&) = default;
};

/// The values of a `delay_queue`. They have a mutex of their own, taken before the engine's lock,
/// because moving one runs the user's code.
template <std::move_constructible T>
class delay_state {
 public:
  explicit delay_state(const asio::any_io_executor& ex) : gate(executor_ref(ex), std::in_place) {}

  /// Returns nothing, and leaves `value` alone, if closed.
  template <class Value>
  std::optional<delay_ticket> push(time_point when, Value&& value) {
    const std::lock_guard held(mutex_);
    if (closed_) return std::nullopt;
    if (free_ == nullptr) {
      free_ = &nodes_.emplace_back();
      free_->index = nodes_.size() - 1;
    }
    free_->value.emplace(std::forward<Value>(value));
    node& entry = *std::exchange(free_, free_->next_free);
    entry.serial = ++serial_;
    gate.entry.insert(entry, when);
    return delay_ticket{id_, entry.serial, entry.index};
  }

  bool reschedule(const delay_ticket& ticket, time_point when) {
    const std::lock_guard held(mutex_);
    node* const entry = find(ticket);
    return entry != nullptr && gate.entry.move(*entry, when);
  }

  std::optional<T> erase(const delay_ticket& ticket) {
    const std::lock_guard held(mutex_);
    node* const entry = find(ticket);
    return take(entry != nullptr && gate.entry.remove(*entry) ? entry : nullptr);
  }

  std::optional<time_point> expiry(const delay_ticket& ticket) {
    const std::lock_guard held(mutex_);
    const node* const entry = find(ticket);
    if (entry == nullptr || !gate.entry.holds(*entry)) return std::nullopt;
    return entry->deadline;
  }

  std::optional<T> try_pop() {
    const std::lock_guard held(mutex_);
    return take(gate.entry.remove_due());
  }

  /// For a consumer that the gate let through. Sets `ec` if there is nothing for it.
  std::optional<T> collect(error_code& ec) {
    const std::lock_guard held(mutex_);
    delayed* const entry = gate.entry.collect();
    if (entry == nullptr) ec = closed_;
    return take(entry);
  }

  std::vector<T> take_all() {
    const std::lock_guard held(mutex_);
    std::vector<node*> left;
    for (node& entry : nodes_) {
      if (entry.value) left.push_back(&entry);
    }
    std::ranges::sort(left, [](const node* a, const node* b) { return *a < *b; });
    std::vector<T> values;
    values.reserve(left.size());
    for (node* entry : left) {
      if (gate.entry.remove(*entry)) values.push_back(take(entry).value());
    }
    return values;
  }

  /// Consumers complete with `why` from now on.
  void close(error_code why) noexcept {
    const std::lock_guard held(mutex_);
    closed_ = why;
    gate.entry.open();
  }

  /// Destroys the values now, although consumers keep this object for a little longer.
  void discard() noexcept {
    close(asio::error::operation_aborted);
    gate.cancel();
    for (node& entry : nodes_) {
      if (gate.entry.remove(entry)) entry.value.reset();
    }
  }

  [[nodiscard]] bool closed() noexcept {
    const std::lock_guard held(mutex_);
    return closed_.failed();
  }

 private:
  struct node : delayed {
    std::optional<T> value;
    std::uint64_t serial = 0;
    std::size_t index = 0;
    node* next_free = nullptr;
  };

  node* find(const delay_ticket& ticket) noexcept {
    if (ticket.queue != id_ || ticket.index >= nodes_.size()) return nullptr;
    node& entry = nodes_[ticket.index];
    return entry.serial == ticket.serial ? &entry : nullptr;
  }

  /// Precondition: `removed` is null, or has left the gate.
  std::optional<T> take(delayed* removed) {
    if (removed == nullptr) return std::nullopt;
    auto& entry = static_cast<node&>(*removed);
    std::optional<T> value(std::move(entry.value));
    entry.value.reset();
    entry.serial = 0;
    entry.next_free = std::exchange(free_, &entry);
    return value;
  }

  std::mutex mutex_;
  std::deque<node> nodes_;
  node* free_ = nullptr;
  std::uint64_t id_ = next_queue_id();
  std::uint64_t serial_ = 0;
  error_code closed_;

 public:
  // Last, so that it lets go of the nodes before they are destroyed.
  timer_base<delay_gate, asio::any_io_executor> gate;
};

/// Completes one `async_pop` with a `Result`.
template <class T, class Result>
struct consumer {
  template <class Handler>
  void operator()(Handler&& handler, error_code ec) && {
    std::optional<T> value = ec ? std::nullopt : queue->collect(ec);
    if constexpr (std::same_as<Result, T>) {
      std::forward<Handler>(handler)(ec, value ? std::move(*value) : T());
    } else {
      std::forward<Handler>(handler)(ec, std::move(value));
    }
  }

  std::shared_ptr<delay_state<T>> queue;
};

}  // namespace tickwheel::detail
