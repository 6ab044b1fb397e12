// io_context::stop() takes effect between two callbacks of any tool, and running again loses none.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/delay_queue.hpp>
#include <tickwheel/expiring_map.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/idle_timer.hpp>
#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/wall_timer.hpp>
#include <tickwheel/wheel_ticker.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(stop_between_callbacks_tests)

namespace {

constexpr int count = 100;

struct stopping : virtual_context {
  auto stopper() {
    return [this](auto&&... /*results*/) {
      ++calls;
      io.stop();
    };
  }

  /// All `count` callbacks are due after a second, and each stops the context.
  void check_one_for_each_run() {
    wheel.advance(1s);
    for (int runs = 1; runs <= count; ++runs) {
      run();
      BOOST_TEST_REQUIRE(calls == runs);
    }
  }

  int calls = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tools, stopping)

BOOST_AUTO_TEST_CASE(a_map_that_expires_its_entries) {
  expiring_map<int, int> map(io, 1s, stopper());
  for (int key = 0; key < count; ++key) map.insert_or_assign(key, key);
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(a_map_that_evicts_them) {
  expiring_map<int, int> map(io, 1h, stopper(), {.max_size = 1, .when_full = when_full::evict});
  for (int key = 0; key <= count; ++key) map.insert_or_assign(key, key);
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(a_reaper) {
  idle_reaper reaper(io, {.max_lifetime = 1s});
  std::vector<idle_watch> watches(count);
  for (idle_watch& watch : watches) watch = reaper.watch(stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(a_reaper_that_evicts) {
  idle_reaper reaper(io, {.max_connections = 1});
  std::vector<idle_watch> watches(count + 1);
  for (idle_watch& watch : watches) watch = reaper.watch(stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(a_scheduler) {
  task_scheduler tasks(ex);
  for (int i = 0; i < count; ++i) tasks.schedule_after(1s, stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(a_periodic_task_that_makes_up_its_runs) {
  task_scheduler tasks(ex);
  tasks.schedule_at_fixed_rate(1ms, 1ms, stopper());
  check_one_for_each_run();
  tasks.stop();
}

BOOST_AUTO_TEST_CASE(a_queue) {
  delay_queue<int> queue(io);
  for (int i = 0; i < count; ++i) {
    queue.push_after(1s, i);
    queue.async_pop(stopper());
  }
  check_one_for_each_run();
}

// On Windows, aborted handlers run on after `stop()`, as do the posts that they must precede.
#if !defined(TICKWHEEL_HAS_IOCP)
BOOST_AUTO_TEST_CASE(a_queue_whose_pops_are_cancelled) {
  delay_queue<int> queue(io);
  for (int i = 0; i < count; ++i) queue.async_pop(stopper());
  queue.cancel();
  check_one_for_each_run();
}
#endif

BOOST_AUTO_TEST_CASE(a_ticker) {
  wheel_ticker ticker(io, 1ms, missed_tick::burst);
  for (int i = 0; i < count; ++i) ticker.async_wait(stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(an_idle_timer) {
  idle_timer timer(io, 1s);
  for (int i = 0; i < count; ++i) timer.async_wait(stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(a_wall_timer) {
  wall_timer timer(io, wheel.wall_now() + 1s);
  for (int i = 0; i < count; ++i) timer.async_wait(stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_CASE(sleepers) {
  for (int i = 0; i < count; ++i) async_sleep(io, 1s, stopper());
  check_one_for_each_run();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
