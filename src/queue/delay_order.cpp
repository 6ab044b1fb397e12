#include <tickwheel/detail/queue/delay_order.hpp>

#include <algorithm>

namespace tickwheel::detail {

// Few slots, since a program may have a queue for each connection.
delay_order::delay_order(const wheel_clock& clock) : clock_(clock), wheel_(32, clock.last_tick()) {}

tick_t delay_order::tick_of(const delayed& node) const noexcept {
  return node.deadline >= clock_.end_of_time() ? no_tick : clock_.tick_for(node.deadline);
}

void delay_order::insert(delayed& node, time_point deadline) noexcept {
  node.deadline = deadline;
  node.order = inserted_++;
  if (tick_of(node) <= wheel_.now()) {
    near_.insert(near_.end(), node);
  } else {
    wheel_.insert(node, tick_of(node));
  }
}

void delay_order::erase(delayed& node) noexcept {
  if (node.is_linked()) {
    near_.erase(near_.iterator_to(node));
  } else {
    wheel_.erase(node);
  }
}

delayed* delay_order::first_due(time_point now, std::size_t budget) noexcept {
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

time_point delay_order::next_look() const noexcept {
  if (unfinished_) return time_point::min();
  const tick_t tick = wheel_.next_event();
  const time_point far = tick == no_tick ? never : clock_.start_of(tick);
  return near_.empty() ? far : std::min(far, near_.begin()->deadline);
}

}  // namespace tickwheel::detail
