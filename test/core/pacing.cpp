// How the loop's time is shared, stepped with times that the test makes up.

#include <tickwheel/detail/core/catch_up.hpp>
#include <tickwheel/detail/core/load_meter.hpp>
#include <tickwheel/detail/core/time_slice.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(pacing_tests)

namespace {

constexpr steady_clock::time_point origin{1h};

detail::load_meter after_passes(std::initializer_list<nanoseconds> passes) {
  detail::load_meter meter;
  for (const nanoseconds pass : passes) meter.note_pass(pass);
  return meter;
}

struct slice_run {
  std::size_t steps = 0;
  std::size_t readings = 0;
};

slice_run use_up(nanoseconds length, nanoseconds step, bool is_virtual = false) {
  detail::time_slice slice(is_virtual);
  slice.begin(origin, length);
  slice_run run;
  for (auto now = origin + step; !slice.over(); now += step, ++run.steps) {
    if (!slice.spend(1)) continue;
    slice.note_time(now);
    ++run.readings;
  }
  return run;
}

/// The timer work that is left after many passes, when it comes due at `demand` of all time.
nanoseconds backlog_after(nanoseconds pass, double demand) {
  detail::load_meter meter;
  nanoseconds backlog{};
  nanoseconds worked{};
  for (int i = 0; i < 1000; ++i) {
    meter.note_pass(pass);
    backlog += std::chrono::duration_cast<nanoseconds>((pass + worked) * demand);
    worked = std::min(backlog, meter.slice());
    backlog -= worked;
  }
  return backlog;
}

int passes_to_catch_up(detail::catch_up& care, steady_clock::time_point now, nanoseconds each) {
  int passes = 1;
  while (!care.note_pass(now += each)) ++passes;
  return passes;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_slice_is_short_unless_two_passes_in_a_row_are_long) {
  BOOST_CHECK(after_passes({}).slice() == 256us);
  BOOST_CHECK(after_passes({32us, 32us}).slice() == 288us);
  BOOST_CHECK(after_passes({0s, 5s}).slice() == 256us);
  BOOST_CHECK(after_passes({13ms, 13ms}).slice() == 256us + (32 * 13ms));
  BOOST_CHECK(after_passes({13ms, 13ms, 0s}).slice() == 256us);
}

BOOST_AUTO_TEST_CASE(on_several_threads_they_need_not_be_in_a_row) {
  detail::load_meter meter = after_passes({6ms, 0s, 0s, 13ms, 0s});
  BOOST_CHECK(meter.pass() == 0s);
  meter.note_shared();
  BOOST_CHECK(meter.pass() == 6ms);
}

BOOST_AUTO_TEST_CASE(no_backlog_grows_at_any_length_of_pass) {
  for (const nanoseconds pass : std::array<nanoseconds, 6>{2us, 90us, 300us, 1ms, 13ms, 100ms}) {
    BOOST_TEST(backlog_after(pass, pass < 1ms ? 0.84 : 0.96).count() == 0);
  }
  BOOST_TEST(backlog_after(13ms, 0.99).count() > 0);
}

BOOST_AUTO_TEST_CASE(a_slice_ends_by_time_and_reads_the_clock_sparingly) {
  const slice_run quick = use_up(256us, 100ns);
  BOOST_TEST(quick.steps == 2591U);
  BOOST_TEST(quick.readings == 85U);
  BOOST_TEST(use_up(256us, 100us).steps == 3U);
  BOOST_TEST(use_up(256us, 1h, true).steps == 256U);
}

BOOST_AUTO_TEST_CASE(a_stall_is_far_longer_than_the_recent_passes) {
  BOOST_CHECK(after_passes({}).stall_threshold() == 5ms);
  BOOST_CHECK(after_passes({13ms, 26ms, 1ms}).stall_threshold() == 109ms);
  BOOST_CHECK(after_passes({1h}).stall_threshold() == 85ms);
  BOOST_CHECK(after_passes({1h, 1h, 1h, 1h}).stall_threshold() == 205ms);
  BOOST_CHECK(after_passes({1h, 0s, 0s, 0s, 0s, 0s, 0s, 0s, 0s}).stall_threshold() == 5ms);
}

BOOST_AUTO_TEST_CASE(a_catch_up_sleeps_twice_and_then_yields_for_a_bounded_time) {
  for (const auto& [pass, passes] : {std::pair<nanoseconds, int>{1us, 785}, {13ms, 8}}) {
    detail::catch_up care(false);
    BOOST_TEST(care.seen(origin, origin));
    care.note_stall(origin, 400ms);
    BOOST_TEST(!care.seen(origin, origin));
    BOOST_TEST(care.begin(origin, 50'000));
    for (int i = 0; i < 2; ++i) {
      BOOST_TEST((care.wants_sleep() && !care.note_pass(origin)));
      care.note_sleep();
    }
    BOOST_TEST(passes_to_catch_up(care, origin, pass) == passes);
    BOOST_TEST(care.seen(origin + 1ms, origin + 200ms));
  }
}

BOOST_AUTO_TEST_CASE(endless_stalls_hold_no_deadline_back_for_ever) {
  detail::catch_up care(false);
  care.note_stall(origin, 1h);
  care.begin(origin, 1'000'000);
  care.note_stall(origin + 500ms, 500ms);
  BOOST_TEST(!care.begin(origin + 500ms, 1'000'000));
  BOOST_TEST(passes_to_catch_up(care, origin, 100ms) == 10);
  BOOST_TEST(care.seen(origin, origin + 1s));
  BOOST_TEST(!care.seen(origin + 1ms, origin + 1s));
  BOOST_TEST(care.seen(origin + 1ms, origin + 1500ms));
}

BOOST_AUTO_TEST_CASE(a_later_wakeup_on_time_shows_that_a_stall_is_over) {
  detail::catch_up care(false);
  care.note_stall(origin, 30ms);
  care.note_wakeup(origin + 85ms, 85ms);
  BOOST_TEST(!care.seen(origin + 85ms, origin + 100ms));
  care.note_wakeup(origin + 86ms, 85ms);
  BOOST_TEST(care.seen(origin + 86ms, origin + 100ms));
}

BOOST_AUTO_TEST_SUITE_END()
