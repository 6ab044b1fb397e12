#include <tickwheel/detail/wheel/wheel.hpp>

#include <boost/config.hpp>

#include <algorithm>
#include <bit>

namespace tickwheel::detail {
namespace {

std::size_t width(std::uint64_t value) noexcept {
  return static_cast<std::size_t>(64 - std::countl_zero(value));
}

}  // namespace

wheel::wheel(std::size_t slots, tick_t last_tick, memory_source& memory)
    : last_tick_(last_tick),
      bits_(width(slots - 1)),
      ring_(std::size_t{2} << bits_),
      levels_(std::max<std::size_t>(1, (width(last_tick) + bits_ - 2) / bits_)),
      slots_(make_heap_array<list>(levels_ * ring_, memory)),
      occupied_(levels_ * ring_, memory) {
  BOOST_ASSERT(slots >= 2 && last_tick < tick_t{1} << 62U);
}

// A node queues behind a cascade that may hold older ones for the same tick.
BOOST_NOINLINE std::size_t wheel::behind_cascade(tick_t deadline, std::size_t level,
                                                 std::size_t from_level) const noexcept {
  for (std::size_t above = std::min(cascading_ + 1, from_level); above > level + 1; --above) {
    if (!slots_[index(deadline, above - 1)].empty()) return above - 1;
  }
  return level;
}

tick_t wheel::place(wheel_node& node, tick_t deadline, std::size_t from_level) noexcept {
  if (deadline > last_tick_) {
    node.prefetch_offset = 0;
    node.slot = wheel_node::no_slot;
    beyond_.push_back(node);
    return no_tick;
  }
  deadline = std::max(deadline, now_);
  std::size_t level = 0;
  for (tick_t to = deadline >> bits_, from = now_ >> bits_; to - from > 1 && level + 1 < levels_;
       to >>= bits_, from >>= bits_) {
    ++level;
  }
  if (cascading_ > level) level = behind_cascade(deadline, level, from_level);
  const std::size_t slot = index(deadline, level);
  const tick_t span = tick_t{1} << shift(level);
  const tick_t first = deadline & ~(span - 1);
  const tick_t lead = level == 0 ? 0 : span;
  const tick_t needed = std::max(first, now_ + lead) - lead;
  // During a cascade the answer also depends on how far that has come.
  if (cascading_ == 0) latest_ = {first, std::min(span, last_tick_ - first + 1), needed, slot};
  append(node, slot);
  return needed;
}

// The start of the earliest occupied slot. Those above level 0 count `lead` slots early.
tick_t wheel::first_occupied(tick_t lead) const noexcept {
  if (idle()) return no_tick;
  const std::size_t end = levels_ * ring_;
  tick_t first = no_tick;
  // Empty levels are passed over in one search.
  for (std::size_t found = occupied_.find(0, end); found != end;) {
    const std::size_t level = found >> (bits_ + 1);
    const std::size_t level_end = (level + 1) * ring_;
    const std::size_t current = index(now_, level);
    if (found < current) {
      const std::size_t ahead = occupied_.find(current, level_end);
      if (ahead != level_end) found = ahead;
    }
    const tick_t distance = (found - current) & (ring_ - 1);
    const tick_t early = level == 0 ? 0 : std::min(lead, distance);
    first = std::min(first, (ordinal(now_, level) + distance - early) << shift(level));
    found = occupied_.find(level_end, end);
  }
  return std::max(first, now_);
}

tick_t wheel::first_after(tick_t tick) const noexcept {
  if (idle()) return no_tick;
  const tick_t first = std::max(tick + 1, now_);
  const std::size_t begin = index(first, 0);
  std::size_t found = occupied_.find(begin, ring_);
  if (found == ring_) found += occupied_.find(0, begin);
  // A slot further on than the ring reaches is one before `first`.
  const tick_t at = first + (found - begin);
  return at < now_ + ring_ ? at : no_tick;
}

void wheel::move_to(tick_t tick) noexcept {
  const bool same_revolution = ordinal(tick, 1) == ordinal(now_, 1);
  now_ = tick;
  latest_ = {};
  if (same_revolution) return;
  cascading_ = 0;
  for (std::size_t level = 1; level < levels_; ++level) {
    const tick_t next = now_ + (tick_t{1} << shift(level));
    if (!slots_[index(now_, level)].empty() || !slots_[index(next, level)].empty()) {
      cascading_ = level;
    }
  }
}

bool wheel::skip_to(tick_t target) noexcept {
  if (first_due() <= target) return false;
  move_to(std::max(target, now_));
  return true;
}

wheel::work wheel::find_cascade(tick_t ahead) noexcept {
  for (std::size_t level = 1; level <= cascading_; ++level) {
    list& slot = slots_[index(now_ + (ahead << shift(level)), level)];
    if (!slot.empty()) return {&slot, level};
  }
  return {nullptr, 0};
}

wheel::work wheel::find_work(tick_t target, cascade how) noexcept {
  while (true) {
    if (const work overdue = find_cascade(0); overdue.slot != nullptr) return overdue;
    if (list& slot = slots_[index(now_, 0)]; !slot.empty()) return {&slot, 0};
    if (now_ >= target) break;
    move_to(std::min(first_occupied(0), target));
  }
  if (how == cascade::when_due) return {nullptr, 0};
  const work ahead = find_cascade(1);
  if (ahead.slot == nullptr) cascading_ = 0;
  return ahead;
}

void wheel::start_prefetch(work first, tick_t target) noexcept {
  constexpr tick_t furthest = 64;
  prefetcher_.start(*first.slot);
  if (first.level != 0) return;
  const tick_t last = std::min({target, now_ + furthest, now_ + ring_ - 1});
  for (tick_t tick = now_ + 1; tick <= last && !prefetcher_.full(); ++tick) {
    if (const list& slot = slots_[index(tick, 0)]; prefetcher::worth_walking(slot))
      prefetcher_.start(slot);
  }
}

wheel_node* wheel::walk() noexcept {
  const std::size_t end = levels_ * ring_;
  while (walked_ != nullptr) {
    walked_ = walked_->next;
    const list& current = walked_slot_ == 0 ? beyond_ : slots_[walked_slot_ - 1];
    if (walked_ != &current) return static_cast<wheel_node*>(walked_);
    const std::size_t slot = occupied_.find(walked_slot_, end);
    walked_ = slot == end ? nullptr : &slots_[slot];
    walked_slot_ = slot + 1;
  }
  return nullptr;
}

void wheel::take_all(list& out) noexcept {
  prefetcher_.stop_all();
  walked_ = nullptr;
  const std::size_t end = levels_ * ring_;
  for (std::size_t slot = occupied_.find(0, end); slot != end; slot = occupied_.find(slot, end)) {
    out.take_all(slots_[slot]);
    occupied_.clear(slot);
  }
  occupied_slots_ = 0;
  out.take_all(beyond_);
}

}  // namespace tickwheel::detail
