// Virtual time beside real work, and looking at the wheel from another thread.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/log_capture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(time_hold_tests)

namespace {

/// Takes a little real time on another thread, and then a second of virtual time.
awaitable<void> offload(asio::thread_pool& pool, time_hold hold) {
  const auto blocking = []() -> awaitable<void> {
    std::this_thread::sleep_for(20ms);
    co_return;
  };
  co_await asio::co_spawn(pool, blocking, use_awaitable);
  hold = {};
  co_await async_sleep(1s, use_awaitable);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_hold_keeps_a_healthy_call_from_timing_out, virtual_context) {
  asio::thread_pool pool(1);
  run(timeout(100s, offload(pool, wheel.hold_time())));
  BOOST_TEST(elapsed_ms() == 1000);
}

BOOST_FIXTURE_TEST_CASE(what_a_thread_posts_before_it_lets_go_runs_first, virtual_context) {
  for (int i = 0; i < 200; ++i) {
    const auto before = wheel.now();
    bool in_time = false;
    const std::jthread worker([&, hold = wheel.hold_time()]() mutable {
      asio::post(io, [&] { in_time = wheel.now() == before; });
      hold = {};
    });
    run_virtual_for(io, 1s);
    BOOST_TEST_REQUIRE(in_time);
  }
}

BOOST_AUTO_TEST_CASE(on_the_real_clock_a_hold_does_nothing_and_any_may_outlive_its_context) {
  time_hold kept;
  asio::io_context io;
  const time_hold hold = asio::make_service<wheel_timer_service>(io).hold_time();
  kept = virtual_context().wheel.hold_time();
  codes results;
  async_sleep(io, 1ms, note(results));
  io.run();
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE(a_hold_that_is_never_released_is_named_in_a_warning) {
  const log_capture log;
  virtual_context c({.logger = log.logger});
  const int line = __LINE__ + 1;
  const time_hold forgotten = c.wheel.hold_time();
  asio::system_timer real(c.io, 4s);
  real.async_wait([&](error_code) { c.io.stop(); });
  c.run();
  BOOST_TEST_REQUIRE(log.lines().size() == 1U);
  BOOST_TEST(log.lines()[0].find("time_hold.cpp:" + std::to_string(line)) != std::string::npos);
}

BOOST_AUTO_TEST_CASE(settle_time_waits_for_work_that_cannot_be_changed) {
  virtual_context c({.settle_time = 1h});
  tcp::resolver resolver(c.io);
  wheel_timer limit(c.io, 30s);
  numbers times;
  limit.async_wait(c.note_time(times));
  resolver.async_resolve("127.0.0.1", "1", tcp::resolver::numeric_host,
                         [&](error_code ec, const auto&) { c.note_time(times)(ec); });
  // From then on there are only timers, and no jump waits.
  async_sleep(asio::make_strand(c.io), 1min, c.note_time(times));
  c.run();
  CHECK_EACH(times, (numbers{0, 30'000, 60'000}));
}

struct default_context : virtual_context {
  default_context() : virtual_context(wheel_options{}) {}
};

BOOST_AUTO_TEST_CASE(by_default_real_work_gets_a_moment_before_a_limit_on_any_level) {
  for (const milliseconds limit : {5ms, 30'000ms, 86'400'000ms}) {
    default_context c;
    numbers times;
    asio::system_timer real(c.io, 2ms);
    real.async_wait(timeout(limit, c.note_time(times)));
    c.run();
    CHECK_EACH(times, numbers{0});
  }
}

// At 5 ms each, these jumps would take minutes.
BOOST_FIXTURE_TEST_CASE(by_default_jumps_to_plain_timers_are_free, default_context) {
  codes results;
  asio::system_timer real(io, 1min);
  real.async_wait(timeout(24h, note(results)));
  for (int i = 1; i <= 20'000; ++i) async_sleep(io, i * 1ms, asio::detached);
  run();
  CHECK_EACH(results, codes{error::timeout});
}

BOOST_FIXTURE_TEST_CASE(by_default_real_work_that_keeps_coming_cannot_hold_a_limit_off,
                        default_context) {
  asio::system_timer real(io);
  const std::function<void(error_code)> again = [&](error_code /*ec*/) {
    real.expires_after(2ms);
    real.async_wait(again);
  };
  again({});
  codes results;
  async_sleep(io, 1h, timeout(1s, note(results)));
  run();
  CHECK_EACH(results, codes{error::timeout});
}

BOOST_AUTO_TEST_CASE(work_that_never_ends_only_delays_a_jump) {
  virtual_context c({.settle_time = 1ms});
  const auto work = asio::make_work_guard(c.io);
  numbers times;
  async_sleep(c.io, 1h, c.note_time(times));
  c.run();
  CHECK_EACH(times, numbers{3'600'000});
  CHECK_THROWS_WITH(virtual_context({.settle_time = -1s}), std::invalid_argument, "settle_time");
}

BOOST_AUTO_TEST_CASE(another_thread_can_describe_a_wheel_that_is_changing) {
  asio::io_context io;
  const auto& wheel =
      asio::make_service<wheel_timer_service>(io, wheel_options{.track_origins = true});
  std::deque<wheel_timer> timers;
  for (int i = 0; i < 5000; ++i) timers.emplace_back(io, 1h).async_wait(asio::detached);
  std::atomic<int> described = 0;
  std::atomic<int> with_rows = 0;
  const std::jthread observer([&] {
    for (; described < 30; ++described) {
      with_rows += wheel.describe_pending().find(" x wheel_timer at ") != std::string::npos ? 1 : 0;
    }
  });
  for (std::mt19937 random(1); described < 30; io.poll()) {
    wheel_timer& timer = timers[random() % timers.size()];
    timer = wheel_timer(io, 1min + (random() % 4000 * 1s));
    timer.async_wait(asio::detached);
  }
  BOOST_TEST(with_rows == 30);
}

BOOST_AUTO_TEST_SUITE_END()
