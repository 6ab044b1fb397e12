#include <tickwheel/detail/queue/queue_entry.hpp>

#include <algorithm>

namespace tickwheel::detail {
namespace {

/// Nodes that are sorted in one step.
constexpr std::size_t sorted_in_a_step = 32;

}  // namespace

queue_entry::queue_entry(engine& core) : core_(core), order_(core.clock()) { expiry = never; }

time_point queue_entry::deadline() const noexcept { return order_.next_look(on_their_way); }

void queue_entry::follow(const held_lock& held) noexcept {
  const time_point when = deadline();
  if (when != expiry) core_.reschedule(held, *this, when);
}

void queue_entry::take_out(delayed& node) noexcept {
  order_.erase(node);
  node.waiting = false;
  --size_;
}

void queue_entry::insert(delayed& node, time_point deadline) noexcept {
  const held_lock held = core_.lock();
  order_.insert(node, deadline);
  node.waiting = true;
  ++size_;
  follow(held);
}

bool queue_entry::remove(delayed& node) noexcept {
  const held_lock held = core_.lock();
  if (!node.waiting) return false;
  take_out(node);
  follow(held);
  return true;
}

bool queue_entry::move(delayed& node, time_point deadline) noexcept {
  const held_lock held = core_.lock();
  if (!node.waiting) return false;
  order_.erase(node);
  order_.insert(node, deadline);
  follow(held);
  return true;
}

bool queue_entry::holds(const delayed& node) const noexcept {
  const held_lock held = core_.lock();
  return node.waiting;
}

delayed* queue_entry::remove_due() noexcept {
  while (true) {
    const held_lock held = core_.lock();
    delayed* const first = order_.first_due(core_.now(held), sorted_in_a_step);
    if (first != nullptr) take_out(*first);
    follow(held);
    if (first != nullptr || !order_.unfinished()) return first;
  }
}

bool queue_entry::has_item(time_point when) noexcept {
  return order_.promised() > on_their_way || order_.promise(when, sorted_in_a_step);
}

std::optional<time_point> queue_entry::take_item(time_point now) noexcept {
  delayed* const first = order_.first_due(now, sorted_in_a_step);
  if (first == nullptr) return std::nullopt;
  take_out(*first);
  set_aside_.push_back(*first);
  return first->overdue ? now : first->deadline;
}

delayed& queue_entry::collect() noexcept {
  const held_lock held = core_.lock();
  auto& node = set_aside_.front<delayed>();
  node.list_node::unlink();
  return node;
}

std::size_t queue_entry::size() const noexcept {
  const held_lock held = core_.lock();
  return size_;
}

}  // namespace tickwheel::detail
