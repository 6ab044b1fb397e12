#pragma once

// The values of a `delay_queue`, and its consumers.
//
// Consumers wait on one timer, the gate, whose deadline follows the earliest value. A consumer
// takes its value only as its handler starts, so a cancelled one has taken nothing. The mutex is
// taken before the engine's lock.

#include <tickwheel/detail/delay_order.hpp>
#include <tickwheel/detail/intercept.hpp>
#include <tickwheel/detail/timer_base.hpp>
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

template <std::move_constructible T>
class delay_state {
 public:
  explicit delay_state(const asio::any_io_executor& ex) : gate(ex), order_(gate.core().clock()) {
    gate.reset(never);
  }

  timer_base<timer_entry, asio::any_io_executor> gate;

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
    ++size_;
    order_.insert(entry, when);
    move_gate();
    return delay_ticket{id_, entry.serial, entry.index};
  }

  bool reschedule(const delay_ticket& ticket, time_point when) {
    const std::lock_guard held(mutex_);
    node* const entry = find(ticket);
    if (entry == nullptr) return false;
    order_.erase(*entry);
    order_.insert(*entry, when);
    move_gate();
    return true;
  }

  std::optional<T> erase(const delay_ticket& ticket) {
    const std::lock_guard held(mutex_);
    return take(find(ticket));
  }

  std::optional<time_point> expiry(const delay_ticket& ticket) {
    const std::lock_guard held(mutex_);
    const node* const entry = find(ticket);
    return entry == nullptr ? std::nullopt : std::optional(entry->deadline);
  }

  std::optional<T> try_pop() {
    const std::lock_guard held(mutex_);
    return take_due(engine::all_waits);
  }

  /// For a consumer that the gate let through. Sets `ec` if it is to give up.
  std::optional<T> claim(error_code& ec) {
    const std::lock_guard held(mutex_);
    ec = closed_;
    return ec ? std::nullopt : take_due(256);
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
    for (node* entry : left) values.push_back(take(entry).value());
    return values;
  }

  /// Consumers complete with `why` from now on.
  void close(error_code why) noexcept {
    const std::lock_guard held(mutex_);
    closed_ = why;
    gate.reschedule(time_point::min());
  }

  /// Destroys the values now, although consumers keep this object for a little longer.
  void discard() noexcept {
    close(asio::error::operation_aborted);
    for (node& entry : nodes_) entry.value.reset();
  }

  [[nodiscard]] std::size_t size() noexcept {
    const std::lock_guard held(mutex_);
    return size_;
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

  std::optional<T> take(node* entry) {
    if (entry == nullptr) return std::nullopt;
    std::optional<T> value(std::move(entry->value));
    entry->value.reset();
    entry->serial = 0;
    entry->next_free = std::exchange(free_, entry);
    --size_;
    order_.erase(*entry);
    move_gate();
    return value;
  }

  std::optional<T> take_due(std::size_t budget) {
    delayed* const first = order_.first_due(gate.core().clock().now(), budget);
    if (first == nullptr) move_gate();
    return take(static_cast<node*>(first));
  }

  void move_gate() noexcept {
    const time_point when = order_.next_look();
    if (!closed_ && std::exchange(gate_at_, when) != when) gate.reschedule(when);
  }

  std::mutex mutex_;
  std::deque<node> nodes_;
  delay_order order_;
  node* free_ = nullptr;
  std::size_t size_ = 0;
  std::uint64_t id_ = next_queue_id();
  std::uint64_t serial_ = 0;
  time_point gate_at_ = never;
  error_code closed_;
};

/// Completes one `async_pop` with a `Result`, or sends it back to the head of the line.
template <class T, class Result>
struct consumer {
  template <class Handler>
  void operator()(Handler&& handler, error_code ec) && {
    std::optional<T> value = ec ? std::nullopt : queue->claim(ec);
    if (value) {
      std::forward<Handler>(handler)(ec, Result(std::move(*value)));
    } else if (ec) {
      std::forward<Handler>(handler)(ec, Result());
    } else {
      queue->gate.start(intercept(std::forward<Handler>(handler), *this), true);
    }
  }

  std::shared_ptr<delay_state<T>> queue;
};

}  // namespace tickwheel::detail
