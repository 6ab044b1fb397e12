// The tick's rules, stepped with times that the test makes up. There is no context.

#include <tickwheel/detail/core/catch_up.hpp>
#include <tickwheel/detail/core/tick_state.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(tick_state_tests)

namespace {

using action = detail::tick_state::action;

constexpr steady_clock::time_point t0{1h};

/// A timer that has been set for `t0 + 10ms`.
struct asleep {
  asleep() {
    BOOST_REQUIRE(state.need(t0 + 10ms, t0) == action::set_timer);
    state.timer_set();
  }

  detail::tick_state state;
};

/// The budget of the tick after a batch, with other work queued on either side of that.
std::size_t budget_after(nanoseconds before, nanoseconds batch, nanoseconds after) {
  detail::tick_state state;
  std::ignore = state.begin_tick(t0, t0);
  std::ignore = state.end_tick(t0, t0);
  state.timer_set();
  state.note_turn(t0 + before);
  state.note_turn(t0 + before + batch);
  return state.begin_tick(t0, t0 + before + batch + after).budget;
}

/// How many further ticks, `pass` apart, end a catch-up that began at a tick that was `late`.
int ticks_to_catch_up(nanoseconds late, nanoseconds pass, std::uint64_t connections) {
  detail::catch_up care(false);
  care.note_tick(t0 - late - pass, t0 - late, pass);
  care.note_tick(t0 - late, t0, late);
  care.begin(t0 - late, connections);
  int ticks = 1;
  for (auto now = t0 + pass; !care.note_tick(now - pass, now, pass); now += pass, ++ticks) {
    BOOST_REQUIRE(care.seen_until() < t0 - late);
  }
  BOOST_CHECK(care.seen_until() == t0 - late);
  return ticks;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(only_an_earlier_deadline_disturbs_the_timer, asleep) {
  BOOST_CHECK(state.need(t0 + 10ms, t0) == action::none);
  BOOST_CHECK(state.need(t0 + 9ms, t0) == action::cancel_timer);
  BOOST_CHECK(state.cancel_returned(true) == action::set_timer);
  BOOST_CHECK(state.wanted_at() == t0 + 9ms);
}

BOOST_FIXTURE_TEST_CASE(one_cancellation_is_under_way_at_a_time, asleep) {
  std::ignore = state.need(t0 + 9ms, t0);
  std::ignore = state.cancel_returned(true);
  state.timer_set();
  BOOST_CHECK(state.need(t0 + 8ms, t0) == action::none);
  BOOST_CHECK(state.need(t0 + 7ms, t0) == action::none);
  BOOST_CHECK(state.cancel_completed() == action::cancel_timer);
  BOOST_CHECK(state.wanted_at() == t0 + 7ms);
}

BOOST_FIXTURE_TEST_CASE(a_timer_that_has_expired_is_never_put_off, asleep) {
  BOOST_CHECK(state.need(t0, t0 + 11ms) == action::none);
  BOOST_CHECK(state.need(t0, t0 + 9ms) == action::cancel_timer);
  BOOST_CHECK(state.cancel_returned(false) == action::none);
}

BOOST_AUTO_TEST_CASE(a_deadline_in_the_past_sets_the_timer_for_now) {
  detail::tick_state state;
  BOOST_CHECK(state.need(t0 - 1s, t0) == action::set_timer);
  BOOST_CHECK(state.wanted_at() == t0);
}

BOOST_FIXTURE_TEST_CASE(a_late_tick_delivers_only_what_it_was_set_for, asleep) {
  BOOST_CHECK(state.begin_tick(t0 + 10ms, t0 + 1s).horizon == t0 + 10ms);
  BOOST_CHECK(state.need(t0, t0 + 1s) == action::none);
  BOOST_CHECK(state.end_tick(t0 + 20ms, t0 + 1s) == action::set_timer);
  BOOST_CHECK(state.wanted_at() == t0 + 1s);
}

BOOST_FIXTURE_TEST_CASE(a_timer_that_was_set_early_in_a_tick_is_not_set_again, asleep) {
  std::ignore = state.begin_tick(t0 + 10ms, t0 + 1s);
  BOOST_CHECK(state.resume(t0 + 1s, t0 + 1s) == action::set_timer);
  state.timer_set();
  BOOST_CHECK(state.need(t0, t0 + 2s) == action::none);
  BOOST_CHECK(state.end_tick(t0 + 20ms, t0 + 2s) == action::none);
  BOOST_CHECK(state.wanted_at() == t0 + 1s);
}

BOOST_FIXTURE_TEST_CASE(a_timer_that_could_not_be_set_early_is_set_at_the_end, asleep) {
  std::ignore = state.begin_tick(t0 + 10ms, t0 + 1s);
  std::ignore = state.resume(t0 + 1s, t0 + 1s);
  BOOST_CHECK(state.end_tick(t0 + 20ms, t0 + 2s) == action::set_timer);
}

BOOST_FIXTURE_TEST_CASE(an_empty_wheel_sets_no_timer, asleep) {
  std::ignore = state.begin_tick(t0 + 10ms, t0 + 10ms);
  BOOST_CHECK(state.end_tick(detail::never, t0 + 10ms) == action::none);
}

BOOST_FIXTURE_TEST_CASE(sleep_is_not_work, asleep) {
  BOOST_TEST(state.begin_tick(t0 + 10ms, t0 + 10ms).budget == budget_after(0s, 0s, 0s));
}

BOOST_AUTO_TEST_CASE(sleep_is_not_work_if_a_turn_comes_before_its_tick_has_ended) {
  detail::tick_state state;
  std::ignore = state.begin_tick(t0, t0);
  std::ignore = state.end_tick(t0 + 1s, t0);
  state.timer_set();
  std::ignore = state.begin_tick(t0 + 1s, t0 + 1s);
  state.note_turn(t0 + 1s);
  std::ignore = state.end_tick(t0 + 1s, t0 + 1s);
  state.timer_set();
  BOOST_TEST(state.begin_tick(t0 + 1s, t0 + 1s).budget == budget_after(0s, 0s, 0s));
}

BOOST_FIXTURE_TEST_CASE(an_idle_loop_needs_no_spare_timer, asleep) {
  BOOST_CHECK(state.begin_tick(t0 + 10ms, t0 + 10ms + 100us).spare_at == detail::never);
}

BOOST_FIXTURE_TEST_CASE(on_a_busy_loop_the_spare_timer_expires_early_in_the_next_pass, asleep) {
  const auto now = t0 + 20ms;
  const auto spare_at = state.begin_tick(t0 + 10ms, now).spare_at;
  BOOST_CHECK(spare_at > now && spare_at < now + 5ms);
}

BOOST_AUTO_TEST_CASE(the_budget_grows_with_other_work_and_not_with_the_batch) {
  const std::size_t idle = budget_after(0s, 0s, 0s);
  BOOST_TEST(idle > 0U);
  BOOST_TEST(budget_after(0s, 1s, 0s) == idle);
  const std::size_t gain = budget_after(1ms, 0s, 0s) - idle;
  BOOST_TEST(gain > 0U);
  BOOST_TEST(budget_after(0s, 1s, 1ms) == idle + gain);
  BOOST_TEST(budget_after(2ms, 1s, 3ms) == idle + (5 * gain));
}

BOOST_AUTO_TEST_CASE(no_backlog_grows_whatever_the_passes) {
  // Deliveries of a microsecond each come due at nine tenths of all time.
  std::mt19937 random(1);
  std::int64_t backlog = 0;
  for (int i = 0; i < 1000; ++i) {
    const std::chrono::microseconds pass(i % 2 == 0 ? random() % 20'000 : 0);
    const auto budget = static_cast<std::int64_t>(budget_after(pass, 0s, 0s));
    const std::int64_t delivered = std::min(backlog, budget);
    backlog += ((pass.count() + delivered) * 9 / 10) - delivered;
    BOOST_REQUIRE(backlog < 200'000);
  }
}

BOOST_AUTO_TEST_CASE(without_a_stall_the_next_tick_ends_a_catch_up) {
  BOOST_TEST(ticks_to_catch_up(50us, 50us, 100'000) == 1);
  BOOST_TEST(ticks_to_catch_up(30ms, 15ms, 100'000) == 1);
}

BOOST_AUTO_TEST_CASE(after_a_stall_each_connection_can_be_seen_twice) {
  BOOST_TEST(ticks_to_catch_up(400ms, 1us, 12'800) >= 2 * 100);
}

BOOST_AUTO_TEST_CASE(a_catch_up_takes_less_than_the_stall_and_at_most_a_second) {
  BOOST_TEST(ticks_to_catch_up(400ms, 10ms, 1'000'000) < 40);
  BOOST_TEST(ticks_to_catch_up(1h, 100ms, 1'000'000) == 10);
}

BOOST_AUTO_TEST_CASE(on_virtual_time_only_a_stall_needs_a_catch_up) {
  detail::catch_up care(true);
  care.note_tick(t0, t0, 0s);
  BOOST_CHECK(care.seen_until() == t0);
  care.note_tick(t0 + 5s, t0 + 5s, 4s);
  BOOST_CHECK(care.seen_until() == t0);
}

BOOST_AUTO_TEST_SUITE_END()
