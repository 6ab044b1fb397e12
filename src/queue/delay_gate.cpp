#include <tickwheel/detail/queue/delay_gate.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

/// Nodes that are sorted in one turn of the lock.
constexpr std::size_t slice = 256;

}  // namespace

delay_gate::delay_gate(engine& core) : core_(core), order_(core.clock()) { expiry = never; }

time_point delay_gate::next_look() const noexcept {
  return open_ ? time_point::min() : order_.next_look(on_their_way_);
}

void delay_gate::follow(const held_lock& held) noexcept {
  const time_point when = next_look();
  if (when != expiry) core_.reschedule(held, *this, when);
}

void delay_gate::take_out(delayed& node) noexcept {
  order_.erase(node);
  node.waiting = false;
  --size_;
}

void delay_gate::insert(delayed& node, time_point deadline) noexcept {
  const held_lock held = core_.lock();
  order_.insert(node, deadline);
  node.waiting = true;
  ++size_;
  follow(held);
}

bool delay_gate::remove(delayed& node) noexcept {
  const held_lock held = core_.lock();
  if (!node.waiting) return false;
  take_out(node);
  follow(held);
  return true;
}

bool delay_gate::move(delayed& node, time_point deadline) noexcept {
  const held_lock held = core_.lock();
  if (!node.waiting) return false;
  order_.erase(node);
  order_.insert(node, deadline);
  follow(held);
  return true;
}

bool delay_gate::holds(const delayed& node) const noexcept {
  const held_lock held = core_.lock();
  return node.waiting;
}

delayed* delay_gate::remove_due() noexcept {
  while (true) {
    const held_lock held = core_.lock();
    delayed* const first = order_.first_due(core_.now(held), slice);
    if (first != nullptr) take_out(*first);
    follow(held);
    if (first != nullptr || !order_.unfinished()) return first;
  }
}

std::size_t delay_gate::backlog(time_point horizon, std::size_t most) noexcept {
  if (open_) {
    std::size_t consumers = 0;
    for (const wait_op* op = waits; op != nullptr && consumers < most; op = after(*op)) ++consumers;
    return consumers;
  }
  while (order_.promised() < on_their_way_ + most && order_.promise(horizon, most)) {
  }
  expiry = next_look();
  return order_.promised() - std::min(order_.promised(), on_their_way_);
}

time_point delay_gate::more_due_by(time_point /*horizon*/) const noexcept {
  return open_ ? never : order_.next_look(order_.promised());
}

bool delay_gate::promise(time_point horizon) noexcept {
  const bool has_one = open_ || order_.promised() > on_their_way_ || order_.promise(horizon, slice);
  if (has_one) ++on_their_way_;
  expiry = next_look();
  return has_one;
}

void delay_gate::end_promise() noexcept {
  --on_their_way_;
  expiry = next_look();
}

std::optional<time_point> delay_gate::admit(time_point now) noexcept {
  if (open_) return now;
  delayed* const first = order_.first_due(now, slice);
  if (first != nullptr) {
    take_out(*first);
    set_aside_.push_back(*first);
  }
  expiry = next_look();
  if (first == nullptr) return std::nullopt;
  return first->overdue ? now : first->deadline;
}

delayed* delay_gate::collect() noexcept {
  const held_lock held = core_.lock();
  if (set_aside_.empty()) return nullptr;
  auto& node = set_aside_.front<delayed>();
  node.list_node::unlink();
  return &node;
}

void delay_gate::open() noexcept {
  const held_lock held = core_.lock();
  open_ = true;
  follow(held);
}

std::size_t delay_gate::size() const noexcept {
  const held_lock held = core_.lock();
  return size_;
}

}  // namespace tickwheel::detail
