// The engine's parts, stepped one call at a time with no context.

#include <tickwheel/detail/core/abort_queue.hpp>
#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/schedule.hpp>
#include <tickwheel/detail/core/warnings.hpp>

#include "support/fake_loop.hpp"
#include "support/fixture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(parts_tests)

namespace {

using detail::entry_state;
using detail::outcome;

struct inert_wait final : detail::wait_op {
  void complete(outcome /*how*/) override {}
};

struct parts {
  detail::timer_entry& add(nanoseconds delay) {
    detail::timer_entry& entry = entries.emplace_back();
    wait_on(entry, delay);
    return entry;
  }

  void wait_on(detail::timer_entry& entry, nanoseconds delay) {
    entry.expiry = clock.now() + delay;
    entry.add_wait(waits.emplace_back());
    schedule.file(entry);
  }

  void cancel(detail::timer_entry& entry) {
    schedule.stage(entry);
    entry.waits = nullptr;
  }

  fake_loop loop;
  detail::wheel_clock clock{1ms, true};
  steady_clock::time_point start = clock.now();
  detail::wake_up ticks{clock, loop};
  detail::rounds rounds{loop};
  std::deque<inert_wait> waits;
  std::deque<detail::timer_entry> entries;
  detail::schedule schedule{clock, 64, ticks, rounds};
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
  detail::counters counts;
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

BOOST_FIXTURE_TEST_CASE(the_abort_queue_keeps_its_order_across_batches, parts) {
  detail::abort_queue queue;
  for (int i = 0; i < 100; ++i) {
    inert_wait& op = waits.emplace_back();
    i == 50 ? queue.push(op, outcome::refused) : queue.push_aborted(op);
  }
  for (inert_wait& expected : waits) {
    BOOST_TEST_REQUIRE(&queue.pop() == &expected);
    BOOST_CHECK(expected.result == (&expected == &waits[50] ? outcome::refused : outcome::aborted));
  }
  BOOST_TEST(queue.empty());
}

BOOST_FIXTURE_TEST_CASE(only_an_earlier_need_disturbs_the_system_timer, parts) {
  const detail::wheel_clock real(1ms, false);
  detail::wake_up wake(real, loop);
  const auto now = real.start_of(0);
  wake.need(50, now);
  wake.need(40, now);
  BOOST_TEST(loop.calls() == "tick ");
  BOOST_TEST(wake.sleep_until(40));
  BOOST_CHECK(loop.sleeps_until == now + 40ms);
  wake.need(40, now);
  wake.caught_up(now);
  BOOST_TEST(loop.calls() == "sleep ");
  wake.need(39, now);
  wake.need(38, now);
  BOOST_TEST(loop.calls() == "interrupt ");
  wake.fall_behind();
  wake.need(1, now);
  BOOST_TEST(loop.calls() == "");
  wake.caught_up(now);
  BOOST_TEST(!wake.sleep_until(detail::no_tick));
  BOOST_TEST(loop.calls() == "tick ");
}

BOOST_FIXTURE_TEST_CASE(a_stamp_holds_an_entry_until_a_round_is_queued_behind_it, parts) {
  rounds.request(start);
  rounds.request(start);
  const std::uint32_t stamp = rounds.stamp();
  BOOST_TEST(rounds.enter_drain());
  BOOST_TEST(rounds.must_skip(stamp));
  rounds.request(start);
  rounds.leave_drain();
  BOOST_TEST(loop.calls() == "drain probe ");
  // The system timer's handler may have been queued before the stamp was given.
  BOOST_TEST(rounds.begin_inline(start));
  BOOST_TEST(!rounds.enter_drain());
  BOOST_TEST(rounds.must_skip(stamp));
  rounds.leave_drain();
  rounds.post(start);
  BOOST_TEST(!rounds.must_skip(stamp));
  BOOST_TEST(!rounds.begin_inline(start));
}

BOOST_FIXTURE_TEST_CASE(a_flush_settles_each_staged_entry, parts) {
  for (int i = 0; i < 3; ++i) cancel(add(50ms));
  wait_on(entries[1], 10ms);
  wait_on(entries[2], 70ms);
  BOOST_CHECK(entries[1].state() == entry_state::staged);
  BOOST_TEST(ticks.tick() == 50U);
  schedule.flush();
  BOOST_CHECK(entries[0].state() == entry_state::idle);
  BOOST_TEST(schedule.slots().slot_start(entries[1]) == 10U);
  BOOST_TEST(schedule.slots().slot_start(entries[2]) == 50U);
  BOOST_TEST(ticks.tick() == 10U);
  BOOST_TEST(schedule.collect(69, 100));
  BOOST_TEST(schedule.first_due() == &entries[1]);
  BOOST_TEST(schedule.due_waits() == 1U);
}

BOOST_FIXTURE_TEST_CASE(an_overdue_entry_goes_to_the_next_round_behind_earlier_ticks, parts) {
  add(0ms);
  BOOST_CHECK(entries[0].state() == entry_state::due);
  BOOST_TEST(loop.calls() == "drain ");
  schedule.remove(entries[0], entry_state::idle);
  add(5ms);
  clock.advance_to(start + 10ms);
  add(-1ms);
  BOOST_CHECK(entries[2].state() == entry_state::filed);
  BOOST_TEST(rounds.must_skip(entries[2].skips_round));
  BOOST_TEST(!schedule.collect(10, 1));
  BOOST_TEST(schedule.first_due() == &entries[1]);
}

BOOST_AUTO_TEST_SUITE_END()
