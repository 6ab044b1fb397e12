#include <tickwheel/idle_timer.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(idle_timer_tests)

namespace {

struct waiting : virtual_context {
  waiting() { idle.async_wait(note_time(times)); }

  idle_timer idle{io, 30s};
  numbers times;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(touch_postpones_expiry, waiting) {
  for (int i = 0; i < 3; ++i) {
    advance(29'999ms);
    idle.touch();
    BOOST_TEST(io.poll() == 0U);
  }
  run();
  CHECK_EACH(times, numbers{(3 * 29'999) + 30'000});
}

BOOST_FIXTURE_TEST_CASE(waiting_is_not_a_touch, waiting) {
  run();
  idle.async_wait(note_time(times));
  run();
  idle.touch();
  idle.async_wait(note_time(times));
  run();
  CHECK_EACH(times, (numbers{30'000, 30'000, 60'000}));
}

BOOST_FIXTURE_TEST_CASE(a_touch_after_the_deadline_was_noticed_still_counts, virtual_context) {
  numbers times;
  wheel_timer earlier(io, 999ms);
  idle_timer idle(io, 1s);
  earlier.async_wait([&](error_code) { idle.touch(); });
  idle.async_wait(note_time(times));
  advance(1s);
  run();
  CHECK_EACH(times, numbers{2000});
}

BOOST_FIXTURE_TEST_CASE(a_touch_reaches_a_wait_queued_on_another_executor, virtual_context) {
  asio::io_context other;
  numbers times;
  idle_timer idle(io, 1s);
  idle.async_wait(asio::bind_executor(other, note_time(times)));
  advance(1s);
  BOOST_TEST(!io.stopped());
  idle.touch();
  other.poll();
  run();
  other.poll();
  CHECK_EACH(times, numbers{2000});
}

BOOST_FIXTURE_TEST_CASE(a_new_limit_counts_from_the_latest_touch, waiting) {
  advance(10s);
  idle.touch();
  advance(1s);
  idle.set_limit(std::chrono::hours::max());
  run();
  idle.set_limit(2s);
  BOOST_CHECK(idle.limit() == 2s && idle.expiry() == start + 12s);
  run();
  CHECK_EACH(times, numbers{12'000});
}

BOOST_FIXTURE_TEST_CASE(moves_take_the_wait_along, waiting) {
  idle_timer moved(std::move(idle));
  idle_timer assigned(io, 1s);
  assigned.async_wait(note_time(times));
  assigned = std::move(moved);
  advance(1s);
  assigned.touch();
  run();
  CHECK_EACH(times, (numbers{-1, 31'000}));
}

BOOST_FIXTURE_TEST_CASE(cancel_aborts, waiting) {
  BOOST_TEST(idle.cancel() == 1U);
  run();
  CHECK_EACH(times, numbers{-1});
}

BOOST_AUTO_TEST_CASE(the_coarse_clock_is_never_early_and_within_its_bound) {
  asio::io_context io;
  for (const nanoseconds limit : {nanoseconds(50ms), nanoseconds(4s), nanoseconds(1h)}) {
    idle_timer idle(io, limit);
    for (int i = 0; i < 20; ++i) {
      // The loop never runs, as in a stall.
      std::this_thread::sleep_for(700us);
      const auto before = steady_clock::now();
      idle.touch();
      BOOST_CHECK(idle.expiry() >= before + limit);
      BOOST_CHECK(idle.expiry() <= steady_clock::now() + limit + (limit / 100));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_shorter_limit_does_not_inherit_the_margin_of_a_long_one) {
  asio::io_context io;
  idle_timer idle(io, 1h);
  const steady_clock::time_point before = steady_clock::now();
  idle.touch();
  idle.set_limit(10ms);
  BOOST_CHECK(idle.expiry() >= before + 10ms);
  BOOST_CHECK(idle.expiry() <= steady_clock::now() + 10ms);
}

BOOST_AUTO_TEST_SUITE_END()
