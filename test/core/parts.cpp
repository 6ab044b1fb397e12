// The engine's parts, stepped one call at a time with no context.

#include <tickwheel/detail/core/admission.hpp>
#include <tickwheel/detail/core/catch_up.hpp>
#include <tickwheel/detail/core/pace.hpp>
#include <tickwheel/detail/core/schedule.hpp>
#include <tickwheel/detail/report/warnings.hpp>

#include "support/fake_loop.hpp"
#include "support/fixture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(parts_tests)

namespace {

using detail::entry_state;

struct inert_wait final : detail::wait_op {
  inert_wait() : wait_op(detail::route::context) {}
  void complete() override {}
  void send() noexcept override {}
};

struct parts {
  explicit parts(bool is_virtual = true) : clock(1ms, is_virtual ? &virtual_now : nullptr) {}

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
  numbers collect(nanoseconds elapsed) {
    std::size_t budget = 1000;
    schedule.begin_tick(start + elapsed);
    schedule.collect(budget, budget);
    numbers delays;
    while (detail::timer_entry* const entry = schedule.ready()) {
      delays.push_back((entry->expiry - start) / 1us);
      schedule.remove(*entry);
    }
    return delays;
  }

  fake_loop loop;
  std::atomic<detail::time_point> virtual_now = steady_clock::now();
  detail::wheel_clock clock;
  steady_clock::time_point start = clock.start_of(0);
  detail::counters counts;
  detail::admission work{0, counts, loop};
  detail::wake_up wake{clock.is_virtual(), loop, work, counts};
  detail::wall_clock wall{clock};
  std::deque<inert_wait> waits;
  std::deque<detail::timer_entry> entries;
  detail::schedule schedule{clock, 512, wake, wall, detail::memory_source::heap()};
};

/// Both wheels, as on the real clock. They stand still, as in a tick, however slow the test is.
struct two_wheels : parts {
  two_wheels() : parts(false) { wake.begin_tick(); }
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
  gate.note_away(true);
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
  BOOST_TEST(warnings.note_refused());
  BOOST_TEST(warnings.take(start).refused == 1U);
  BOOST_TEST(warnings.note_refused());
  BOOST_TEST(!warnings.note_refused());
  BOOST_TEST(warnings.note_lateness(70ms));
  const auto soon = warnings.take(start + 9s);
  BOOST_TEST((soon.refused == 0 && soon.late == 1 && soon.worst == 70ms));
  BOOST_CHECK(warnings.next_report() == start + 10s);
  BOOST_TEST(warnings.take(start + 10s).refused == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_flush_settles_each_staged_entry, parts) {
  for (int i = 0; i < 3; ++i) cancel(add(50ms));
  wait_on(entries[1], 70ms);
  BOOST_CHECK(entries[1].state() == entry_state::staged);
  BOOST_CHECK(wake.tick_by() == start + 50ms);
  // A deadline before the next tick cannot be left to that tick.
  wait_on(entries[2], 10ms);
  BOOST_CHECK(entries[0].state() == entry_state::idle);
  BOOST_CHECK(wake.tick_by() == start + 10ms);
  CHECK_EACH(collect(69ms), numbers{10'000});
  CHECK_EACH(collect(70ms), numbers{70'000});
}

BOOST_FIXTURE_TEST_CASE(staged_entries_keep_their_order_between_a_poll_and_its_tick, parts) {
  add(10ms);
  for (const auto delay : {18ms, 15ms}) {
    detail::timer_entry& entry = add(1h);
    cancel(entry);
    wait_on(entry, delay);
  }
  schedule.remove(entries[0]);
  virtual_now = start + 20ms;
  wake.replaced_by(detail::never);
  add(1s);
  CHECK_EACH(collect(20ms), (numbers{15'000, 18'000}));
}

BOOST_AUTO_TEST_CASE(slack_is_at_most_a_64th_of_the_delay_and_at_most_a_tick) {
  std::mt19937_64 random(1);
  for (const nanoseconds tick : std::array<nanoseconds, 4>{1ms, 3ms, 100ms, 24h}) {
    const detail::wheel_clock clock(tick, nullptr);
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
  two_wheels real;
  for (int i = 1; i <= 100; ++i) real.add(200ms + (i * 10us));
  BOOST_CHECK(real.schedule.next_event() == real.start + 201ms);
  BOOST_TEST(real.collect(201ms).size() == 100U);
}

BOOST_AUTO_TEST_CASE(short_and_long_delays_come_due_in_order) {
  two_wheels real;
  for (const auto delay : {90ms, 3ms, 70ms, 40ms}) real.add(delay);
  detail::timer_entry& later = real.add(1h);
  later.expiry = real.start + 80ms;
  real.schedule.file(later, real.start + 79ms);
  real.schedule.flush();
  BOOST_CHECK(later.in_fine_wheel);
  CHECK_EACH(real.collect(1s), (numbers{3000, 40'000, 70'000, 80'000, 90'000}));
}

BOOST_AUTO_TEST_CASE(the_next_wake_up_is_known_before_the_tick_has_run) {
  two_wheels real;
  for (const auto delay : {1ms, 2ms, 100ms}) real.add(delay);
  BOOST_CHECK(real.schedule.first_slot_after(real.start + 1ms) == real.start + 2ms);
  BOOST_CHECK(real.schedule.first_slot_after(real.start + 2ms) == real.start + 100ms);
  BOOST_CHECK(real.schedule.first_slot_after(real.start + 100ms) == detail::never);
  BOOST_CHECK(real.schedule.first_slot_after(real.start + 1h) == detail::never);
}

BOOST_AUTO_TEST_CASE(the_wake_up_is_set_only_for_an_earlier_time_and_never_during_a_tick) {
  parts real(false);
  const auto now = real.start;
  for (const auto delay : {5ms, 9ms, 5ms}) real.wake.need(now + delay, now);
  BOOST_TEST(real.loop.calls() == "wake ");
  for (const auto delay : {-1ms, -2ms}) real.wake.need(now + delay, now);
  BOOST_TEST(real.loop.calls() == "wake ");
  real.wake.replaced_by(now + 5ms);
  real.wake.begin_tick();
  real.wake.need(now, now);
  real.wake.end_tick(now + 5ms, now);
  BOOST_TEST(real.loop.calls() == "");
  real.wake.begin_tick();
  real.wake.end_tick(now + 4ms, now);
  BOOST_TEST(real.loop.calls() == "wake ");
}

BOOST_FIXTURE_TEST_CASE(a_ticks_budget_grows_with_other_work_and_not_with_its_own, parts) {
  detail::pace pace;
  BOOST_TEST(pace.begin_tick(start + 1h, start + 1h) == 256U);
  pace.end_tick(start + 1h);
  pace.note_delivery(start + 1h + 10us);
  pace.note_delivery(start + 1h + 5ms);
  BOOST_TEST(pace.begin_tick(start + 1h, start + 1h + 5ms + 20us) == 256U + (16 * 30));
}

BOOST_FIXTURE_TEST_CASE(a_slice_lasts_as_long_as_it_waited_for_other_work, parts) {
  detail::pace pace;
  const auto queued_at = pace.without_slices(start);
  BOOST_CHECK(pace.slice_length(queued_at, start) == 200us);
  BOOST_CHECK(pace.slice_length(queued_at, start + 1s) == 10ms);
  pace.note_slice(4ms);
  BOOST_CHECK(pace.slice_length(queued_at, start + 7ms) == 3ms);
}

BOOST_FIXTURE_TEST_CASE(one_marker_is_enough_except_after_a_stall, parts) {
  detail::catch_up seen;
  const auto markers_for = [&](nanoseconds late, nanoseconds each) {
    seen.note_tick(late, start, start);
    seen.begin(start, 640);
    int markers = 1;
    while (!seen.note_marker(start + (markers * each))) ++markers;
    return markers;
  };
  BOOST_TEST(markers_for(0ms, 1ms) == 1);
  BOOST_CHECK(seen.seen_until() == start);
  BOOST_TEST(markers_for(100ms, 1ms) == 14);
  BOOST_TEST(markers_for(100ms, 1ms) == 1);
  BOOST_TEST(markers_for(1s, 100ms) == 3);
}

BOOST_FIXTURE_TEST_CASE(a_marker_serves_all_that_had_passed_when_it_was_sent_unless_in_a_stall,
                        parts) {
  for (const bool arrives_first : {false, true}) {
    for (const nanoseconds late : {0s, 1s}) {
      detail::catch_up seen;
      seen.begin(start + 1s, 1);
      if (arrives_first) BOOST_TEST(seen.note_marker(start + 1s));
      seen.note_tick(late, start + 1s, start);
      if (!arrives_first) BOOST_TEST(seen.note_marker(start + 1s));
      BOOST_CHECK(seen.seen_until() == (late == 0s ? start + 1s : start));
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()
