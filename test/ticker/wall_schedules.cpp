// Tickers and tasks whose times are on the wall clock.

#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/wall_now.hpp>
#include <tickwheel/wheel_ticker.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(wall_schedules_tests)

namespace {

/// Starts 20 s past a whole minute of the wall clock.
struct minutes : virtual_context {
  minutes() : tasks(asio::make_strand(io)) { wheel.step_wall_clock(zero + 20s - wall_now(io)); }
  minutes(const minutes&) = delete;
  minutes(minutes&&) = delete;
  minutes& operator=(const minutes&) = delete;
  minutes& operator=(minutes&&) = delete;
  ~minutes() { tasks.cancel(); }

  /// Notes the seconds that the wall clock shows.
  std::function<void()> noting(numbers& into) {
    return [this, &into] { into.push_back((wall_now(io) - zero) / 1s); };
  }

  void keep_waiting(wheel_ticker& ticker, numbers& into) {
    ticker.async_wait([this, &ticker, &into](error_code ec) {
      if (ec) return;
      noting(into)();
      keep_waiting(ticker, into);
    });
  }

  std::chrono::sys_seconds zero = std::chrono::floor<std::chrono::minutes>(wall_now(io));
  task_scheduler tasks;
  numbers seen;
};

/// A ticker and a task, both for every whole minute, see the same times around a step at 1:30.
void check_step(missed_tick policy, std::chrono::seconds step, std::chrono::seconds then,
                const numbers& expected) {
  minutes c;
  numbers runs;
  wheel_ticker ticker(c.io, 1min, policy, c.zero + 1min);
  c.keep_waiting(ticker, c.seen);
  c.tasks.schedule_at_fixed_rate(c.zero + 1min, 1min, c.noting(runs), policy);
  run_virtual_for(c.io, 70s);
  c.wheel.step_wall_clock(step);
  run_virtual_for(c.io, then);
  CHECK_EACH(c.seen, expected);
  CHECK_EACH(runs, expected);
  BOOST_CHECK(c.wheel.stats().lateness.max() == 0s);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_small_step_either_way_keeps_the_whole_minutes) {
  check_step(missed_tick::skip, 7s, 90s, {60, 120, 180});
  check_step(missed_tick::skip, -7s, 90s, {60, 120});
}

BOOST_AUTO_TEST_CASE(a_step_back_repeats_nothing) {
  check_step(missed_tick::burst, -1h, 1h + 90s, {60, 120, 180});
}

BOOST_AUTO_TEST_CASE(a_step_forward_misses_ticks_as_a_stall_does) {
  check_step(missed_tick::skip, 160s, 2min, {60, 250, 300, 360});
  check_step(missed_tick::burst, 160s, 2min, {60, 250, 250, 250, 300, 360});
  check_step(missed_tick::delay, 160s, 2min, {60, 250, 310, 370});
}

BOOST_FIXTURE_TEST_CASE(a_reset_chooses_the_clock_and_keeps_the_wait, minutes) {
  // [whole_minutes]
  const auto first = std::chrono::ceil<std::chrono::minutes>(tickwheel::wall_now(io));
  tickwheel::wheel_ticker ticker(io, 1min, tickwheel::missed_tick::skip, first);
  // [/whole_minutes]
  keep_waiting(ticker, seen);
  wheel.step_wall_clock(10s);
  BOOST_CHECK(ticker.expiry() == start + 30s);
  ticker.reset();
  wheel.step_wall_clock(100s);
  run_virtual_for(io, 1min);
  ticker.reset_at(zero + 5min);
  wheel.step_wall_clock(100s);
  run_virtual_for(io, 10s);
  ticker.reset_at(std::chrono::sys_seconds::max());
  BOOST_CHECK(ticker.expiry() == steady_clock::time_point::max());
  run();
  CHECK_EACH(seen, (numbers{190, 300}));
}

BOOST_FIXTURE_TEST_CASE(several_waits_and_a_converting_move_keep_to_the_wall_clock, minutes) {
  basic_wheel_ticker<asio::io_context::executor_type> source(io, 1min, missed_tick::burst,
                                                             zero + 1min);
  for (int i = 0; i < 3; ++i) source.async_wait([&](error_code /*ec*/) { noting(seen)(); });
  const basic_wheel_ticker<> moved(std::move(source));
  wheel.step_wall_clock(110s);
  run();
  CHECK_EACH(seen, (numbers{130, 130, 180}));
}

BOOST_FIXTURE_TEST_CASE(a_step_back_recalls_a_tick_that_is_on_its_way, minutes) {
  wheel_ticker ticker(io, 1min, missed_tick::skip, zero + 1min);
  // Steps back after each number of handlers that a delivery can take.
  for (int handlers = 0; seen.empty(); ++handlers) {
    ticker.cancel();
    keep_waiting(ticker, seen);
    poll();
    wheel.advance(40s);
    for (int i = 0; i < handlers; ++i) io.poll_one();
    wheel.step_wall_clock(-40s);
    poll();
  }
  CHECK_EACH(seen, numbers{60});
}

BOOST_FIXTURE_TEST_CASE(submit_at_follows_the_wall_clock, minutes) {
  auto task = tasks.submit_at(zero + 1min, noting(seen));
  wheel.step_wall_clock(-1h);
  BOOST_CHECK(task.handle.expiry() == start + 1h + 40s);
  run();
  BOOST_CHECK(task.result.wait_for(0s) == std::future_status::ready);
  CHECK_EACH(seen, numbers{60});
}

BOOST_FIXTURE_TEST_CASE(any_task_can_be_rescheduled_onto_the_wall_clock, minutes) {
  numbers by_rate;
  numbers by_delay;
  numbers back_again;
  const task_handle steady = tasks.schedule_after(1s, noting(back_again));
  for (const task_handle& each : {steady, tasks.schedule_after(1s, noting(seen)),
                                  tasks.schedule_at_fixed_rate(1s, 1min, noting(by_rate)),
                                  tasks.schedule_with_fixed_delay(1s, 1min, noting(by_delay))}) {
    BOOST_TEST(each.reschedule_at(zero + 1min));
  }
  steady.reschedule_after(40s);
  wheel.step_wall_clock(5s);
  run_virtual_for(io, 45s);
  wheel.step_wall_clock(5s);
  run_virtual_for(io, 1min);
  CHECK_EACH(seen, numbers{60});
  CHECK_EACH(by_rate, (numbers{60, 120}));
  CHECK_EACH(by_delay, (numbers{60, 125}));
  CHECK_EACH(back_again, numbers{65});
  BOOST_TEST(!steady.reschedule_at(zero + 1h));
}

BOOST_FIXTURE_TEST_CASE(a_running_task_can_set_its_next_time_of_day, minutes) {
  tasks.schedule_after(0s, [&](const task_handle& self) {
    noting(seen)();
    if (seen.size() == 3) return;
    self.reschedule_at(seen.size() == 1 ? zero : zero + 1h);
    wheel.step_wall_clock(-5s);
  });
  run();
  CHECK_EACH(seen, (numbers{20, 15, 3600}));
}

BOOST_AUTO_TEST_CASE(on_the_real_clock_no_tick_or_run_is_early) {
  using std::chrono::system_clock;
  asio::io_context io;
  const auto first = system_clock::now() + 2ms;
  wheel_ticker ticker(io, 1ms, missed_tick::burst, first);
  int ticks = 0;
  for (int i = 0; i < 5; ++i) {
    ticker.async_wait(
        [&](error_code /*ec*/) { BOOST_CHECK(system_clock::now() >= first + (ticks++ * 1ms)); });
  }
  task_scheduler tasks(io);
  int runs = 0;
  tasks.schedule_at_fixed_rate(first, 1ms, [&](const task_handle& self) {
    BOOST_CHECK(system_clock::now() >= first + (runs * 1ms));
    if (++runs == 5) self.cancel();
  });
  io.run();
  BOOST_TEST((ticks == 5 && runs == 5));
}

BOOST_AUTO_TEST_SUITE_END()
