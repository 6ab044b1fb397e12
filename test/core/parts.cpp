// The engine's parts, stepped one call at a time with no context.

#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/core/schedule.hpp>
#include <tickwheel/detail/report/warnings.hpp>

#include "support/fake_loop.hpp"
#include "support/fixture.hpp"

#include <deque>
#include <thread>

BOOST_AUTO_TEST_SUITE(parts_tests)

namespace {

using detail::entry_state;

struct inert_wait final : detail::wait_op {
  inert_wait() : wait_op(detail::route::context) {}
  void complete() override {}
  bool post(detail::engine& /*core*/) noexcept override { return true; }
};

struct parts {
  explicit parts(bool is_virtual = true) : clock(1ms, is_virtual) {}

  detail::timer_entry& add(nanoseconds delay) {
    detail::timer_entry& entry = entries.emplace_back();
    wait_on(entry, delay);
    return entry;
  }

  void wait_on(detail::timer_entry& entry, nanoseconds delay) {
    entry.expiry = start + delay;
    entry.add_wait(waits.emplace_back());
    schedule.file(entry, start);
  }

  void cancel(detail::timer_entry& entry) {
    schedule.stage(entry);
    entry.waits = nullptr;
  }

  /// The delays, in microseconds, of what is due after `elapsed`.
  numbers collect(nanoseconds elapsed, std::size_t budget = 1000) {
    schedule.collect(start + elapsed, start + elapsed, detail::wheel::cascade::ahead, budget,
                     budget);
    numbers delays;
    while (detail::timer_entry* const entry = due.front()) {
      delays.push_back((entry->expiry - start) / 1us);
      schedule.remove(*entry, entry_state::idle);
    }
    return delays;
  }

  fake_loop loop;
  detail::wheel_clock clock;
  steady_clock::time_point start = clock.start_of(0);
  detail::counters counts;
  detail::wake_up ticks{clock, loop, counts};
  detail::due_list due;
  detail::wall_clock wall{clock};
  std::deque<inert_wait> waits;
  std::deque<detail::timer_entry> entries;
  detail::schedule schedule{clock, 512, ticks, due, wall, detail::memory_source::heap()};
};

/// A whole engine, whose `tick` the test calls.
struct two_timers : detail::pinned {
  explicit two_timers(const wheel_options& options)
      : core(detail::engine::create(options, loop, detail::memory_source::heap())) {}
  ~two_timers() { core->shut_down(); }

  void start(std::size_t which, nanoseconds delay) {
    detail::held_lock held = core->lock();
    entries.at(which).expiry = core->now(held) + delay;
    core->start(held, entries.at(which), waits.at(which), {});
  }

  fake_loop loop;
  std::array<inert_wait, 2> waits;
  std::array<detail::timer_entry, 2> entries;
  detail::engine::reference core;
};

/// On the real clock. The tick was set for the first deadline, and comes after the second.
struct late_tick : two_timers {
  late_tick() : two_timers({}) {
    start(0, 0ms);
    start(1, 2ms);
    std::this_thread::sleep_for(4ms);
    loop.calls();
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(the_divider_agrees_with_division_around_every_multiple) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const std::uint64_t divisor = 1 + (random() >> (1 + (random() % 63)));
    const std::uint64_t value = (random() / divisor * divisor) + (random() % 3) - 1;
    BOOST_REQUIRE(detail::divider(divisor).divide(value) == value / divisor);
  }
}

BOOST_FIXTURE_TEST_CASE(admission_holds_work_while_a_wait_needs_it, parts) {
  detail::admission gate(2, counts, loop);
  BOOST_TEST(gate.admit());
  BOOST_TEST(gate.admit());
  BOOST_TEST(!gate.admit());
  BOOST_TEST(gate.admit(false));
  BOOST_TEST(loop.calls() == "hold ");
  gate.leave();
  gate.leave();
  BOOST_TEST(!gate.holds_needless_work());
  gate.note_queued();
  BOOST_TEST(gate.holds_needless_work());
  gate.release_work();
  BOOST_TEST(gate.admit());
  BOOST_TEST(loop.calls() == "release hold ");
  BOOST_TEST(counts.peak.get() == 3U);
  BOOST_TEST(counts.refused.get() == 1U);
}

BOOST_FIXTURE_TEST_CASE(warnings_are_gathered_between_reports, parts) {
  detail::warnings warnings(50ms);
  BOOST_TEST(!warnings.note_lateness(50ms));
  warnings.note_refused();
  BOOST_TEST(warnings.take(start).refused == 1U);
  warnings.note_refused();
  warnings.note_refused();
  BOOST_TEST(warnings.note_lateness(70ms));
  const auto soon = warnings.take(start + 9s);
  BOOST_TEST((soon.refused == 0 && soon.late == 1 && soon.worst == 70ms));
  BOOST_TEST(!warnings.has_news());
  BOOST_TEST(warnings.take(start + 10s).refused == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_flush_settles_each_staged_entry, parts) {
  for (int i = 0; i < 3; ++i) cancel(add(50ms));
  wait_on(entries[1], 70ms);
  BOOST_CHECK(entries[1].state() == entry_state::staged);
  BOOST_CHECK(ticks.wanted_at() == start + 50ms);
  // A deadline before the next tick cannot be left to that tick.
  wait_on(entries[2], 10ms);
  BOOST_CHECK(entries[0].state() == entry_state::idle);
  BOOST_CHECK(ticks.wanted_at() == start + 10ms);
  CHECK_EACH(collect(69ms), numbers{10'000});
  CHECK_EACH(collect(70ms), numbers{70'000});
}

BOOST_AUTO_TEST_CASE(slack_is_at_most_a_64th_of_the_delay_and_at_most_a_tick) {
  std::mt19937_64 random(1);
  for (const nanoseconds tick : std::array<nanoseconds, 4>{1ms, 3ms, 100ms, 24h}) {
    const detail::wheel_clock clock(tick, false);
    for (int i = 0; i < 5000; ++i) {
      const nanoseconds delay(random() >> (20 + (random() % 35)));
      const auto deadline = clock.start_of(0) + nanoseconds(random() >> 30U) + delay;
      const std::uint8_t slack = clock.slack_for(delay);
      const auto at = slack == 0 ? clock.time_of(clock.deadline_tick(deadline))
                                 : clock.fine().time_of(clock.fine_deadline_tick(deadline, slack));
      BOOST_REQUIRE(at >= deadline);
      BOOST_REQUIRE(at - deadline < std::min(tick, std::max<nanoseconds>(delay / 64, 32us)));
    }
  }
}

BOOST_AUTO_TEST_CASE(long_delays_share_the_wakeups_of_a_coarse_tick) {
  parts real(false);
  for (int i = 1; i <= 100; ++i) real.add(200ms + (i * 10us));
  BOOST_CHECK(real.schedule.next_event() == real.start + 201ms);
  BOOST_TEST(real.collect(201ms).size() == 100U);
}

BOOST_AUTO_TEST_CASE(short_and_long_delays_come_due_in_order) {
  parts real(false);
  for (const auto delay : {90ms, 3ms, 70ms, 40ms}) real.add(delay);
  detail::timer_entry& later = real.add(1h);
  later.expiry = real.start + 80ms;
  real.schedule.file(later, real.start + 79ms);
  BOOST_CHECK(later.in_fine_wheel);
  CHECK_EACH(real.collect(1s), (numbers{3000, 40'000, 70'000, 80'000, 90'000}));
}

BOOST_FIXTURE_TEST_CASE(each_wait_of_a_timer_is_taken_from_the_budget, parts) {
  for (int i = 0; i < 3; ++i) wait_on(entries.empty() ? entries.emplace_back() : entries[0], 1ms);
  add(1ms);
  add(1ms);
  BOOST_TEST(collect(1ms, 4).size() == 2U);
  BOOST_TEST(collect(1ms, 4).size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_turn_whose_delivery_was_cancelled_delivers_nothing_new, parts) {
  due.push(entries.emplace_back(), 2);
  for (int i = 0; i < 2; ++i) due.note_turn_queued();
  due.erase(entries[0]);
  due.push(entries.emplace_back(), 1);
  BOOST_TEST(!due.has_turn());
  BOOST_TEST(due.without_turn() == 1U);
}

BOOST_AUTO_TEST_CASE(a_system_timer_that_cannot_be_set_is_tried_again) {
  parts real(false);
  real.loop.out_of_memory = true;
  real.add(1h);
  BOOST_TEST(real.loop.calls() == "tidy ");
  BOOST_CHECK_THROW(real.ticks.tidy_up(), std::bad_alloc);
  real.loop.out_of_memory = false;
  real.ticks.tidy_up();
  BOOST_TEST(real.loop.calls() == "tidy set ");
}

BOOST_FIXTURE_TEST_CASE(a_tick_that_is_behind_sets_both_timers_before_anything_else, late_tick) {
  core->tick();
  BOOST_TEST(loop.calls() == "set spare turn post ");
}

BOOST_FIXTURE_TEST_CASE(with_no_reactor_the_next_tick_comes_behind_the_turns, late_tick) {
  loop.reactor = false;
  core->tick();
  BOOST_TEST(loop.calls() == "turn post set ");
}

BOOST_FIXTURE_TEST_CASE(a_tick_that_cannot_set_the_timers_still_delivers, late_tick) {
  loop.out_of_memory = true;
  core->tick();
  BOOST_TEST(loop.calls() == "tidy turn post ");
}

BOOST_AUTO_TEST_CASE(a_tick_queues_what_is_due_before_it_cascades_ahead) {
  two_timers timers({.slots = 512, .virtual_time = true});
  timers.start(0, 512ms);
  timers.start(1, 1100ms);
  const std::uint32_t far_slot = timers.entries[1].slot;
  bool queued_first = false;
  timers.loop.when_turns_are_posted = [&] { queued_first = timers.entries[1].slot == far_slot; };
  timers.core->advance(512ms);
  timers.core->tick();
  BOOST_TEST(timers.loop.calls().ends_with("turn post "));
  BOOST_TEST(queued_first);
  BOOST_TEST(timers.core->stats().cascade_moves == 1U);
}

BOOST_AUTO_TEST_CASE(a_tick_queues_the_first_of_a_crowd_before_it_has_found_the_last) {
  two_timers timers({.virtual_time = true});
  std::deque<inert_wait> waits(2000);
  std::deque<detail::timer_entry> crowd(waits.size());
  for (std::size_t i = 0; i < crowd.size(); ++i) {
    detail::held_lock held = timers.core->lock();
    crowd[i].expiry = timers.core->now(held);
    timers.core->start(held, crowd[i], waits[i], {});
  }
  std::vector<bool> last_was_found;
  timers.loop.when_turns_are_posted = [&] {
    last_was_found.push_back(crowd.back().state() == entry_state::due);
  };
  timers.core->advance(1s);
  timers.core->tick();
  timers.core->shut_down();
  BOOST_TEST_REQUIRE(!last_was_found.empty());
  BOOST_CHECK(!last_was_found.front() && last_was_found.back());
}

BOOST_AUTO_TEST_SUITE_END()
