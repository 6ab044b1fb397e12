// Reading, passing and handing down the service's time.

#include <tickwheel/async_sleep_until.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/now.hpp>
#include <tickwheel/time_budget.hpp>
#include <tickwheel/wheel_ticker.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(time_budget_tests)

BOOST_FIXTURE_TEST_CASE(running_for_a_while_fires_each_timer_at_its_time_and_ends_exactly,
                        virtual_context) {
  numbers times;
  for (const auto delay : {3s, 1s, 10s, 11s})
    async_sleep_until(io, start + delay, note_time(times));
  run_virtual_for(io, 10s);
  CHECK_EACH(times, (numbers{1000, 3000, 10'000}));
  run_virtual_until(io, start + 1h + 1ns);
  run_virtual_until(io, start);
  run_virtual_for(io, 2ns);
  BOOST_TEST(times.back() == 11'000);
  BOOST_CHECK(now(io) == start + 1h + 3ns && now(ex) == now(asio::make_strand(io)));
  CHECK_THROWS_WITH(run_virtual_for(io, -1s), std::invalid_argument, "span is -1 s");
}

BOOST_FIXTURE_TEST_CASE(stop_leaves_the_clock_where_it_was, virtual_context) {
  async_sleep_until(ex, start + 1s, [&](error_code) { io.stop(); });
  run_virtual_for(io, 10s);
  BOOST_TEST(elapsed_ms() == 1000);
}

BOOST_FIXTURE_TEST_CASE(a_budget_counts_down_and_a_step_never_outlasts_it, virtual_context) {
  advance(1h);
  const time_budget budget(io, 2s);
  codes results;
  async_sleep_until(ex, steady_clock::time_point::max(),
                    deadline(budget.at_most(300ms), note(results)));
  run();
  CHECK_EACH(results, codes{error::timeout});
  BOOST_CHECK(budget.remaining() == 1700ms && !budget.expired());
  BOOST_CHECK(budget.at_most(std::chrono::hours::max()).expiry() == budget.expiry());
  BOOST_CHECK(budget.at_most(-1s).expired());
  advance(1h);
  BOOST_CHECK(budget.remaining() == 0s && budget.expired());
  BOOST_CHECK(time_budget(ex, steady_clock::time_point::min()).remaining() == 0s);
}

BOOST_AUTO_TEST_CASE(a_budget_on_the_real_clock_may_outlive_its_context) {
  std::optional<asio::io_context> io(std::in_place);
  const auto before = steady_clock::now();
  const time_budget budget(*io, 1h);
  io.reset();
  BOOST_CHECK(budget.expiry() >= before + 1h && budget.remaining() <= 1h && !budget.expired());
}

BOOST_AUTO_TEST_CASE(a_budget_on_virtual_time_may_outlive_its_context) {
  std::optional<asio::io_context> io(std::in_place);
  auto& service = asio::make_service<wheel_timer_service>(*io, wheel_options{.virtual_time = true});
  const time_budget budget(*io, 1h);
  service.advance(10min);
  io.reset();
  BOOST_CHECK(budget.at_most(2h).remaining() == 50min);
}

BOOST_AUTO_TEST_SUITE_END()
