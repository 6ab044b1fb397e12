#include <tickwheel/detail/wheel/wheel.hpp>

#include "support/dependencies.hpp"

#include <bit>
#include <set>

BOOST_AUTO_TEST_SUITE(wheel_tests)

namespace {

using namespace tickwheel::detail;

struct node : wheel_node {
  tick_t deadline = 0;
  std::uint64_t serial = 0;  // Zero once moved lazily, which gives up its place in the tick.
  bool filed = false;
};

tick_t deadline_of(wheel_node& n) { return static_cast<node&>(n).deadline; }

/// Drives a wheel and a sorted set with the same random operations.
class comparison {
 public:
  comparison(std::size_t slots, tick_t last, unsigned seed)
      : wheel_(slots, last),
        last_(last),
        bits_(static_cast<tick_t>(std::bit_width(slots - 1))),
        random_(seed) {}

  void step() {
    node& n = nodes_[below(nodes_.size())];
    switch (below(8)) {
      case 0:
        remove(n);
        break;
      case 1:
        postpone(n);
        break;
      case 2:
      case 3:
        advance(std::min(last_, now_ + (distance() >> below(24))), 1 + below(12));
        break;
      default:
        remove(n);
        insert(n);
    }
    // The wheel may wake early to cascade, but never late.
    const tick_t first = model_.empty() ? no_tick : model_.begin()->first;
    BOOST_REQUIRE(wheel_.idle() == (first > last_));
    BOOST_REQUIRE(first > last_ ? wheel_.next_event() == no_tick : wheel_.next_event() <= first);
    check_lowest_level();
  }

  void finish() {
    advance(last_, 1'000'000);
    BOOST_TEST(wheel_.idle());
    BOOST_TEST(expired_ > 0U);
  }

 private:
  std::uint64_t below(std::uint64_t bound) { return random_() % bound; }

  void check_lowest_level() {
    const tick_t ring = tick_t{2} << bits_;
    const tick_t from = wheel_.now() - std::min(wheel_.now(), below(3)) + below(ring);
    tick_t expected = no_tick;
    for (const node& n : nodes_) {
      if (n.filed && n.slot < ring && wheel_.slot_start(n) > from) {
        expected = std::min(expected, wheel_.slot_start(n));
      }
    }
    BOOST_REQUIRE(wheel_.first_after(from) == expected);
  }

  // At and around a level's boundaries, counted from now or from zero, and past the top level.
  tick_t distance() {
    const tick_t span = tick_t{1} << std::min<tick_t>(bits_ * below(wheel_.levels() + 2), 60);
    const tick_t boundary = span * (1 + below(3)) - (below(2) == 0 ? now_ % span : 0);
    return below(4) == 0 ? below(span) : boundary + below(3) - 1;
  }

  void insert(node& n) {
    n.deadline = now_ + distance();
    n.serial = ++serial_;
    n.filed = true;
    const tick_t needed = wheel_.insert(n, n.deadline);
    BOOST_REQUIRE(wheel_.next_event() <= needed);
    BOOST_REQUIRE(n.deadline > last_ || needed <= n.deadline);
    model_.emplace(n.deadline, &n);
  }

  void remove(node& n) {
    if (!std::exchange(n.filed, false)) return;
    wheel_.erase(n);
    model_.erase({n.deadline, &n});
  }

  void postpone(node& n) {
    if (!n.filed || wheel_.slot_start(n) == no_tick) return;
    model_.erase({n.deadline, &n});
    n.deadline = std::min(last_, std::max(wheel_.slot_start(n), now_) + distance());
    n.serial = 0;
    model_.emplace(n.deadline, &n);
  }

  void advance(tick_t target, std::size_t budget) {
    now_ = target;
    const std::uint64_t work_before = wheel_.moves() + expired_;
    const bool finished = wheel_.advance(target, budget, deadline_of, [&](wheel_node& raw) {
      auto& n = static_cast<node&>(raw);
      BOOST_REQUIRE(n.deadline <= target);
      BOOST_REQUIRE(n.deadline == model_.begin()->first);
      BOOST_REQUIRE(model_.erase({n.deadline, &n}) == 1U);
      if (n.deadline != latest_.first) latest_ = {n.deadline, 0};
      if (n.serial != 0) BOOST_REQUIRE(std::exchange(latest_.second, n.serial) < n.serial);
      n.filed = false;
      ++expired_;
    });
    const std::uint64_t work = wheel_.moves() + expired_ - work_before;
    BOOST_REQUIRE(finished ? work <= budget : work == budget);
    if (!finished) return;
    BOOST_REQUIRE(model_.empty() || model_.begin()->first > target);
    BOOST_REQUIRE(wheel_.next_event() > target);
  }

  wheel wheel_;
  tick_t last_;
  tick_t bits_;
  std::mt19937_64 random_;
  std::vector<node> nodes_{200};
  std::set<std::pair<tick_t, node*>> model_;
  std::pair<tick_t, std::uint64_t> latest_;
  tick_t now_ = 0;
  std::uint64_t serial_ = 0;
  std::uint64_t expired_ = 0;
};

}  // namespace

BOOST_AUTO_TEST_CASE(agrees_with_a_sorted_model) {
  for (const std::size_t slots : {2U, 4U, 7U, 64U, 512U, 65536U}) {
    for (unsigned seed = 0; seed < 60; ++seed) {
      BOOST_TEST_CONTEXT(slots << " slots, seed " << seed) {
        comparison run(slots, (tick_t{1} << (12 + (seed % 42))) - (seed % 3), seed);
        for (int i = 0; i < 400; ++i) run.step();
        run.finish();
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_jump_costs_by_timers_not_by_ticks) {
  wheel subject(64, tick_t{1} << 53);
  node distant;
  distant.deadline = (tick_t{1} << 52) + 12345;
  subject.insert(distant, distant.deadline);
  int expired = 0;
  BOOST_TEST(subject.advance(tick_t{1} << 53, subject.levels(), deadline_of,
                             [&](wheel_node&) { ++expired; }));
  BOOST_TEST(expired == 1);
}

BOOST_AUTO_TEST_CASE(a_due_node_does_not_wait_for_a_cascade) {
  wheel subject(64, 1'000'000);
  std::vector<node> crowd(1000);
  for (node& n : crowd) subject.insert(n, n.deadline = 200);
  std::vector<tick_t> expired;
  const auto note = [&](wheel_node& n) { expired.push_back(deadline_of(n)); };
  BOOST_TEST(subject.next_event() == 128U);
  BOOST_TEST(!subject.advance(128, 10, deadline_of, note));

  node urgent;
  subject.insert(urgent, urgent.deadline = 129);
  BOOST_TEST(!subject.advance(129, 1, deadline_of, note));
  BOOST_TEST(expired == std::vector<tick_t>{129}, boost::test_tools::per_element());
}

BOOST_AUTO_TEST_CASE(a_new_node_queues_behind_a_half_done_cascade) {
  wheel subject(64, 1'000'000);
  std::vector<node> nodes(3);
  std::vector<const wheel_node*> expired;
  const auto note = [&](wheel_node& n) { expired.push_back(&n); };
  for (node& n : nodes) n.deadline = 200;
  subject.insert(nodes[0], 200);
  subject.insert(nodes[1], 200);
  BOOST_TEST(!subject.advance(128, 1, deadline_of, note));
  subject.insert(nodes[2], 200);
  BOOST_TEST(subject.advance(200, 100, deadline_of, note));
  BOOST_TEST(expired.size() == 3U);
  BOOST_TEST(std::ranges::is_sorted(expired));
}

BOOST_AUTO_TEST_SUITE_END()
