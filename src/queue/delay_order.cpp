#include <tickwheel/detail/queue/delay_order.hpp>

#include <algorithm>
#include <utility>

namespace tickwheel::detail {

// Few slots, since a program may have a queue for each connection.
delay_order::delay_order(const wheel_clock& clock) : clock_(clock), wheel_(32, clock.last_tick()) {}

tick_t delay_order::tick_of(const delayed& node) const noexcept {
  return clock_.deadline_tick(node.deadline);
}

void delay_order::insert(delayed& node, time_point deadline) noexcept {
  node.deadline = deadline;
  node.order = inserted_++;
  node.overdue = clock_.has_passed(deadline);
  if (node.overdue || tick_of(node) <= wheel_.now()) {
    near_.insert(near_.end(), node);
  } else {
    wheel_.insert(node, tick_of(node));
  }
}

void delay_order::erase(delayed& node) noexcept {
  if (std::exchange(node.promised, false)) {
    promised_.erase(promised_.iterator_to(node));
  } else if (node.is_linked()) {
    near_.erase(near_.iterator_to(node));
  } else {
    wheel_.erase(node);
  }
}

delayed* delay_order::first_due(time_point now, std::size_t budget) noexcept {
  delayed* const other = first_unpromised(now, budget);
  if (promised_.empty() || (other != nullptr && *other < *promised_.begin())) return other;
  return &*promised_.begin();
}

bool delay_order::promise(time_point now, std::size_t budget) noexcept {
  delayed* const first = first_unpromised(now, budget);
  if (first == nullptr) return false;
  erase(*first);
  first->promised = true;
  promised_.insert(promised_.end(), *first);
  return true;
}

delayed* delay_order::first_unpromised(time_point now, std::size_t budget) noexcept {
  unfinished_ = !wheel_.advance(
      clock_.tick_for(now), budget,
      [this](wheel_node& node) { return tick_of(static_cast<delayed&>(node)); },
      [this](wheel_node& node) { near_.insert(near_.end(), static_cast<delayed&>(node)); });
  if (near_.empty()) return nullptr;
  delayed& first = *near_.begin();
  // Part of the current tick may still be in the wheel.
  const bool certain = !unfinished_ || tick_of(first) < wheel_.now();
  return certain && first.deadline <= now ? &first : nullptr;
}

time_point delay_order::next_look(std::size_t spoken_for) const noexcept {
  if (promised_.size() > spoken_for) return promised_.begin()->deadline;
  if (unfinished_) return time_point::min();
  const time_point on_wheel = clock_.time_of(wheel_.next_event());
  return near_.empty() ? on_wheel : std::min(on_wheel, near_.begin()->deadline);
}

}  // namespace tickwheel::detail
