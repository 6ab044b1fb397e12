#include <tickwheel/wheel_ticker.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(wheel_ticker_tests)

namespace {

/// The time and the missed count of five ticks, with the loop blocked for 3.5 periods after one.
numbers blocked_sequence(missed_tick policy) {
  virtual_context context;
  wheel_ticker ticker(context.io, 100ms, policy);
  numbers seen;
  for (int i = 0; i < 5; ++i) {
    if (i == 1) context.wheel.advance(350ms);
    ticker.async_wait(context.note_time(seen));
    context.run();
    seen.push_back(static_cast<std::int64_t>(ticker.missed()));
  }
  return seen;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_slow_handler_causes_no_drift, virtual_context) {
  wheel_ticker ticker(io, 100ms);
  std::int64_t last = 0;
  const auto body = [&]() -> awaitable<void> {
    for (int i = 0; i < 1000; ++i) {
      co_await ticker.async_wait(use_awaitable);
      last = elapsed_ms();
      wheel.advance(30ms);
    }
  };
  run(body());
  BOOST_TEST(last == 100'000);
}

BOOST_FIXTURE_TEST_CASE(rounding_to_ticks_causes_no_drift, virtual_context) {
  wheel_ticker ticker(io, 2500us);
  numbers times;
  for (int i = 0; i < 4; ++i) ticker.async_wait(note_time(times));
  run();
  CHECK_EACH(times, (numbers{3, 5, 8, 10}));
}

BOOST_AUTO_TEST_CASE(each_policy_gives_its_sequence) {
  CHECK_EACH(blocked_sequence(missed_tick::skip),
             (numbers{100, 0, 450, 2, 500, 0, 600, 0, 700, 0}));
  CHECK_EACH(blocked_sequence(missed_tick::burst),
             (numbers{100, 0, 450, 2, 450, 1, 450, 0, 500, 0}));
  CHECK_EACH(blocked_sequence(missed_tick::delay),
             (numbers{100, 0, 450, 2, 550, 0, 650, 0, 750, 0}));
}

BOOST_FIXTURE_TEST_CASE(the_schedule_can_be_set_and_reset, virtual_context) {
  wheel_ticker ticker(io, 1s, missed_tick::skip, start);
  numbers times;
  for (int i = 0; i < 4; ++i) ticker.async_wait(note_time(times));
  pass(400ms);
  ticker.reset();
  pass(1s);
  ticker.reset(10ms);
  run();
  CHECK_EACH(times, (numbers{0, 1400, 1410, 1420}));
  BOOST_CHECK(ticker.period() == 10ms && ticker.expiry() == start + 1430ms);
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_wait_uses_up_no_tick, virtual_context) {
  numbers times;
  {
    wheel_ticker ticker(io, 1s);
    ticker.async_wait(note_time(times));
    wheel.advance(1s);
    BOOST_TEST(ticker.cancel() == 1U);
    ticker.async_wait(note_time(times));
    ticker.async_wait(note_time(times));
    const wheel_ticker moved(std::move(ticker));
    poll();
  }
  run();
  CHECK_EACH(times, (numbers{-1, 1000, -1}));
}

BOOST_FIXTURE_TEST_CASE(close_fails_pending_and_later_waits, virtual_context) {
  wheel_ticker ticker(asio::make_strand(io), 1s);
  codes results;
  for (int i = 0; i < 2; ++i) ticker.async_wait(note(results));
  wheel.advance(1s);
  io.poll_one();  // The tick, which sends the first on its way.
  BOOST_TEST(!ticker.is_closed());
  ticker.close();
  ticker.reset();
  ticker.async_wait(note(results));
  run();
  CHECK_EACH(results, codes(3, error::stopped));
  BOOST_TEST(ticker.is_closed());
  BOOST_TEST(elapsed_ms() == 1000);
}

BOOST_FIXTURE_TEST_CASE(extreme_values_are_safe_or_refused, virtual_context) {
  CHECK_THROWS_WITH(wheel_ticker(io, 0s), std::invalid_argument, "period is 0 ns");
  wheel_ticker ticker(io, std::chrono::hours::max(), missed_tick::burst, start);
  numbers times;
  ticker.async_wait(note_time(times));
  ticker.async_wait(note_time(times));
  run();
  CHECK_EACH(times, numbers{0});
}

BOOST_AUTO_TEST_SUITE_END()
