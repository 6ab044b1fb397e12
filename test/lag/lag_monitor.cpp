#include <tickwheel/async_sleep.hpp>
#include <tickwheel/lag_monitor.hpp>
#include <tickwheel/to_prometheus.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(lag_monitor_tests)

BOOST_FIXTURE_TEST_CASE(a_stall_counts_while_it_lasts_and_for_four_periods_more, virtual_context) {
  const lag_monitor lag(io, 50ms);
  run_virtual_for(io, 1min);
  BOOST_CHECK(lag.recent() == 0s);
  wheel.advance(550ms);
  BOOST_CHECK(lag.recent() == 500ms);
  wheel.advance(1s);
  BOOST_CHECK(lag.recent() == 1500ms);
  run_virtual_for(io, 199ms);
  BOOST_CHECK(lag.recent() == 1500ms);
  run_virtual_for(io, 1ms);
  BOOST_CHECK(lag.recent() == 0s);
}

BOOST_FIXTURE_TEST_CASE(uneven_passes_read_as_the_worst_of_them, virtual_context) {
  const lag_monitor lag(io, 10ms);
  advance(40ms);
  for (int i = 0; i < 30; ++i) {
    advance(i % 3 == 0 ? 40ms : 11ms);
    BOOST_CHECK(lag.recent() == 30ms);
  }
}

BOOST_AUTO_TEST_CASE(rounding_to_a_tick_is_no_lag) {
  virtual_context c({.tick = 100ms});
  const lag_monitor lag(c.io, 30ms);
  for (int i = 0; i < 50; ++i) {
    run_virtual_for(c.io, 7ms);
    BOOST_CHECK(lag.recent() == 0s);
  }
}

BOOST_FIXTURE_TEST_CASE(run_virtual_ends_with_the_last_other_deadline, virtual_context) {
  const lag_monitor lag(io, 50ms);
  run();
  BOOST_TEST(elapsed_ms() == 0);
  wheel_timer endless(io, nanoseconds::max());
  endless.async_wait(asio::detached);
  async_sleep(io, 1020ms, asio::detached);
  run();
  BOOST_TEST(elapsed_ms() == 1020);
  BOOST_TEST(wheel.stats().fired == 1U);
}

BOOST_AUTO_TEST_CASE(it_is_never_refused_and_ends_with_its_last_owner) {
  virtual_context c({.max_pending = 1});
  CHECK_THROWS_WITH(lag_monitor(c.io, 0s), std::invalid_argument, "lag_monitor's period");
  {
    lag_monitor first(c.io, 1s);
    lag_monitor second(asio::make_strand(c.io), 2s);
    BOOST_TEST(c.pending() == 2U);
    first = std::move(second);
    BOOST_CHECK(first.period() == 2s);
    BOOST_TEST(c.wheel.describe_pending() ==
               "1 pending, 1 in the background\n"
               "  1 x lag_monitor (background): nearest in 2 s, farthest in 2 s\n");
  }
  BOOST_TEST(c.pending() == 0U);
  BOOST_TEST(!c.wheel.stats().lag.has_value());
}

BOOST_AUTO_TEST_CASE(one_page_has_the_lag_of_each_context_that_has_a_monitor) {
  std::array<virtual_context, 3> cores;
  const lag_monitor slow(cores[0].io, 1s);
  const lag_monitor quick(cores[0].io, 50ms);
  const lag_monitor healthy(cores[2].io, 50ms);
  cores[0].wheel.advance(300ms);
  std::vector<std::pair<wheel_stats, metric_labels>> all;
  all.reserve(cores.size());
  for (const virtual_context& core : cores) {
    all.emplace_back(core.wheel.stats(), metric_labels{{"core", std::to_string(all.size())}});
  }
  BOOST_TEST(to_prometheus(all).find("# TYPE tickwheel_lag_seconds gauge\n"
                                     "tickwheel_lag_seconds{core=\"0\"} 0.250000\n"
                                     "tickwheel_lag_seconds{core=\"2\"} 0.000000\n"
                                     "# HELP ") != std::string::npos);
  BOOST_TEST(to_prometheus(all[1].first).find("lag") == std::string::npos);
}

BOOST_AUTO_TEST_CASE(it_neither_stops_a_context_nor_keeps_it_running) {
  asio::io_context io;
  const lag_monitor lag(io, 1ms);
  BOOST_TEST(!io.stopped());
  codes results;
  async_sleep(io, 5ms, note(results));
  io.run();
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE(a_watchdog_sees_a_loop_that_is_stuck_and_then_its_recovery) {
  asio::io_context io;
  const auto& wheel =
      asio::make_service<wheel_timer_service>(io, wheel_options{.single_threaded = true});
  const lag_monitor lag(io, 1ms);
  auto work = asio::make_work_guard(io);
  std::latch reported(1);
  asio::post(io, [&] { wait_for(reported); });
  const std::jthread loop([&] { io.run(); });
  while (lag.recent() < 50ms) std::this_thread::sleep_for(1ms);
  BOOST_CHECK(wheel.stats().lag >= 50ms);
  reported.count_down();
  while (lag.recent() >= 50ms) std::this_thread::sleep_for(1ms);
  work.reset();
}

BOOST_FIXTURE_TEST_CASE(a_server_refuses_work_only_while_it_is_behind, virtual_context) {
  // [shed]
  const tickwheel::lag_monitor lag(io, 50ms);
  const auto status_for_new_request = [&] { return lag.recent() > 200ms ? 503 : 200; };
  // [/shed]
  BOOST_TEST(status_for_new_request() == 200);
  advance(1s);
  BOOST_TEST(status_for_new_request() == 503);
  run_virtual_for(io, 200ms);
  BOOST_TEST(status_for_new_request() == 200);
}

BOOST_AUTO_TEST_SUITE_END()
