// Every tool keeps time on a saturated loop.

#include <tickwheel/tickwheel.hpp>

#include "support/busy_context.hpp"
#include "support/silent_layer.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(busy_loop_tests)

namespace {

/// Deadlines come at 100,000 a second, which is 1,000 in each pass.
struct busy : busy_context {
  static constexpr int count = 8000;

  [[nodiscard]] steady_clock::time_point due(int i) const { return start + 100ms + (i * 10us); }

  auto handler(int i) {
    return [this, i](auto&&... /*results*/) { note_due(due(i)); };
  }

  /// A cancelled operation needs one more pass to complete, whoever cancels it.
  void expect_punctual(int expected = count, int passes = 4) {
    run_busy(300ms);
    BOOST_TEST(delivered == expected);
    BOOST_TEST(early == 0);
    BOOST_TEST(worst_in_passes() <= passes);
  }

  asio::any_io_executor strand = asio::make_strand(io);
  std::deque<wheel_timer> timers;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(busy_loop, busy)

BOOST_AUTO_TEST_CASE(callbacks_strands_and_coroutines_mixed) {
  const auto sleeper = [this](int i) -> awaitable<void> {
    co_await timers[static_cast<std::size_t>(i)].async_wait(use_awaitable);
    note_due(due(i));
  };
  for (int i = 0; i < count; ++i) {
    wheel_timer& timer = timers.emplace_back(i % 3 == 1 ? asio::make_strand(io) : ex, due(i));
    if (i % 3 == 2) {
      asio::co_spawn(io, sleeper(i), rethrow);
    } else {
      timer.async_wait(handler(i));
    }
  }
  expect_punctual();
}

BOOST_AUTO_TEST_CASE(many_waits_on_one_timer) {
  wheel_timer timer(strand, due(0));
  for (int i = 0; i < count; ++i) timer.async_wait(handler(0));
  expect_punctual();
}

BOOST_AUTO_TEST_CASE(a_cancellation_in_every_pass_holds_nothing_back) {
  wheel_timer broadcast(io, due(0));
  for (int i = 0; i < 100; ++i) broadcast.async_wait(asio::detached);
  async_sleep(ex, 101ms, handler(100));
  run_busy(300ms, [&] { broadcast.cancel_one(); });
  BOOST_TEST(delivered == 1);
  BOOST_TEST(worst_in_passes() <= 4);
}

BOOST_AUTO_TEST_CASE(a_queue_that_never_empties_holds_nothing_back) {
  delay_queue<int> queue(io);
  for (int i = 0; i < 4 * count; ++i) queue.push_at(start, i);
  const std::function<void(error_code, int)> consume = [&](error_code ec, int /*value*/) {
    wheel.advance(1us);
    if (!ec && delivered != 1000) queue.async_pop(consume);
  };
  for (int i = 0; i < 2; ++i) consume(ok, 0);
  for (int i = 0; i < 1000; ++i) async_sleep(ex, 1ms, [&](error_code) { ++delivered; });
  advance(1ms);
  BOOST_TEST(queue.size() > std::size_t{3} * count);
}

BOOST_AUTO_TEST_CASE(ticks_of_tickers) {
  std::deque<wheel_ticker> tickers;
  for (int i = 0; i < count; ++i) {
    tickers.emplace_back(strand, 1s, missed_tick::skip, due(i)).async_wait(handler(i));
  }
  expect_punctual();
}

BOOST_AUTO_TEST_CASE(timeouts) {
  for (int i = 0; i < count; ++i) async_sleep(strand, 1h, deadline(due(i), handler(i)));
  expect_punctual(count, 6);
}

BOOST_AUTO_TEST_CASE(deadlines_of_streams) {
  std::deque<timed_stream<silent_layer>> streams;
  char byte = 0;
  for (int i = 0; i < count; ++i) {
    streams.emplace_back(strand).expires_at(due(i));
    streams.back().async_read_some(asio::buffer(&byte, 1), handler(i));
  }
  expect_punctual(count, 6);
}

BOOST_AUTO_TEST_CASE(silent_watches) {
  idle_reaper reaper(io, {.reader_idle = 100ms, .repeat = false});
  std::vector<idle_watch> watches;
  watches.reserve(count);
  for (int i = 0; i < count; ++i) watches.push_back(reaper.watch(strand, handler(0)));
  expect_punctual();
}

BOOST_AUTO_TEST_CASE(one_off_tasks) {
  task_scheduler plain(io);
  task_scheduler serial(strand);
  for (int i = 0; i < count; ++i) (i % 2 == 0 ? plain : serial).schedule_at(due(i), handler(i));
  expect_punctual();
}

BOOST_AUTO_TEST_CASE(a_task_with_a_period_far_below_a_pass) {
  task_scheduler tasks(strand);
  tasks.schedule_at_fixed_rate(100ms, 50us, [this](const task_handle& self) {
    note_due(due(5 * delivered));
    if (delivered == 2000) self.cancel();
  });
  expect_punctual(2000);
}

BOOST_AUTO_TEST_CASE(a_queue_with_one_consumer) {
  delay_queue<int> queue(strand);
  for (int i = 0; i < count; ++i) queue.push_at(due(i), i);
  const auto consume = [&]() -> awaitable<void> {
    while (delivered != count) note_due(due(co_await queue.async_pop(use_awaitable)));
  };
  asio::co_spawn(strand, consume(), rethrow);
  expect_punctual();
}

BOOST_AUTO_TEST_CASE(cancelled_and_touched_crowds_delay_no_other_timer) {
  std::deque<idle_timer> alive;
  for (int i = 0; i < count; ++i) {
    alive.emplace_back(io, 100ms).async_wait(handler(0));
    timers.emplace_back(i % 2 == 0 ? strand : ex, 1h).async_wait(asio::detached);
  }
  async_sleep(ex, 100ms, handler(0));
  run_busy(200ms, [&] {
    for (idle_timer& timer : alive) timer.touch();
    if (elapsed_ms() == 90) timers.clear();
  });
  BOOST_TEST(delivered == 1);
  BOOST_TEST(worst_in_passes() <= 2);
}

BOOST_AUTO_TEST_CASE(one_due_watch_does_not_wait_for_the_others) {
  idle_reaper reaper(io, {.reader_idle = 100ms, .repeat = false});
  const idle_watch silent = reaper.watch(handler(0));
  std::vector<idle_watch> others;
  others.reserve(count);
  for (int i = 0; i < count; ++i) others.push_back(reaper.watch(handler(0)));
  run_busy(200ms, [&] {
    for (idle_watch& watch : others) watch.touch();
  });
  BOOST_TEST(delivered == 1);
  BOOST_TEST(worst_in_passes() <= 2);
}

BOOST_AUTO_TEST_CASE(the_cap_on_connections_holds_when_all_are_active) {
  idle_reaper reaper(io, {.max_connections = 1000});
  std::vector<idle_watch> watches;
  watches.reserve(count);
  for (int i = 0; i < count; ++i) watches.push_back(reaper.watch([](idle_event) {}));
  run_busy(100ms, [&] {
    for (idle_watch& watch : watches) watch.touch();
  });
  BOOST_TEST(reaper.size() == 1000U);
}

BOOST_AUTO_TEST_CASE(closes_keep_their_rate) {
  idle_reaper reaper(io, {.reader_idle = 100ms, .max_closes_per_second = 2000, .repeat = false});
  std::vector<idle_watch> watches;
  watches.reserve(3000);
  for (int i = 0; i < 3000; ++i) watches.push_back(reaper.watch(handler(0)));
  run_busy(1100ms);
  BOOST_TEST(delivered >= 1900);
  BOOST_TEST(delivered <= 2001);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
