// Tools that work while their context has other work, and do not keep it running.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/expiring_map.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/task_scheduler.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(background_tests)

namespace {

/// One of each tool. None logs its end.
struct housekeeping {
  explicit housekeeping(asio::io_context& io)
      : cache(io, 1h, [this](int, int) { events.emplace_back("expired"); }),
        tasks(io),
        reaper(io, {.all_idle = 3h}) {}

  housekeeping(const housekeeping&) = delete;
  housekeeping(housekeeping&&) = delete;
  housekeeping& operator=(const housekeeping&) = delete;
  housekeeping& operator=(housekeeping&&) = delete;
  ~housekeeping() { tasks.cancel(); }

  void set_background(bool background) {
    cache.set_background(background);
    tasks.set_background(background);
    reaper.set_background(background);
  }

  void fill() {
    cache.insert_or_assign(1, 1);
    tasks.schedule_after(2h, [this] { events.emplace_back("ran"); });
    watch = reaper.watch([this](idle_event) {
      events.emplace_back("idle");
      watch.reset();
    });
  }

  strings events;
  expiring_map<int, int> cache;
  task_scheduler tasks;
  idle_reaper reaper;
  idle_watch watch;
};

bool runs_out_of_work(asio::io_context& io) {
  io.restart();
  // Each poll of the reactor may queue a tick, which is work until it has run.
  while (io.poll() != 0) {
  }
  return io.stopped();
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(they_work_for_as_long_as_there_is_other_work, virtual_context) {
  housekeeping tools(io);
  tools.set_background(true);
  tools.fill();
  async_sleep(io, 150min, asio::detached);
  run();
  CHECK_EACH(tools.events, (strings{"expired", "ran"}));
  BOOST_CHECK(wheel.now() == start + 150min);
  BOOST_TEST(runs_out_of_work(io));
  run_virtual_for(io, 1h);
  CHECK_EACH(tools.events, (strings{"expired", "ran", "idle"}));
}

BOOST_FIXTURE_TEST_CASE(each_tool_switches_either_way_with_what_is_pending, virtual_context) {
  housekeeping tools(io);
  tools.fill();
  tools.reaper.set_limits({.all_idle = 4h});  // Which the reaper's own alarm applies.
  tools.set_background(true);
  BOOST_TEST(runs_out_of_work(io));
  const auto check = [&](auto& tool) {
    tool.set_background(false);
    BOOST_TEST(!runs_out_of_work(io));
    tool.set_background(true);
    BOOST_TEST(runs_out_of_work(io));
  };
  check(tools.cache);
  check(tools.tasks);
  check(tools.reaper);
  tools.set_background(false);
  run();
  CHECK_EACH(tools.events, (strings{"expired", "ran", "idle"}));
  BOOST_TEST(runs_out_of_work(io));
}

BOOST_FIXTURE_TEST_CASE(what_has_ended_leaves_the_foreground_as_it_was, virtual_context) {
  housekeeping tools(io);
  tools.set_background(true);
  tools.fill();
  tools.tasks.schedule_after(1s, [] {}).cancel();
  tools.cache.clear();
  tools.tasks.cancel();
  tools.watch.reset();
  tools.fill();
  BOOST_TEST(runs_out_of_work(io));
  async_sleep(io, 1s, asio::detached);
  BOOST_TEST(!runs_out_of_work(io));
}

BOOST_FIXTURE_TEST_CASE(describe_pending_tells_the_two_kinds_apart, virtual_context) {
  housekeeping needed(io);
  housekeeping optional(io);
  needed.tasks.schedule_after(1s, [] {});
  optional.tasks.set_background(true);
  for (const auto delay : {2s, 3s}) optional.tasks.schedule_after(delay, [] {});
  BOOST_TEST(wheel.describe_pending() ==
             "3 pending, 2 in the background\n"
             "  2 x task_scheduler (background): nearest in 2 s, farthest in 3 s\n"
             "  1 x task_scheduler: nearest in 1 s, farthest in 1 s\n");
}

BOOST_AUTO_TEST_CASE(run_returns_with_housekeeping_pending) {
  asio::io_context io;
  // [background]
  tickwheel::expiring_map<int, int> cache(io, 1h);
  cache.set_background(true);
  cache.insert_or_assign(1, 1);
  io.run();  // Returns when the other work is done, and not in an hour.
  // [/background]
  BOOST_TEST(cache.size() == 1U);
}

BOOST_AUTO_TEST_CASE(an_earlier_deadline_does_not_stop_a_context_that_has_yet_to_run) {
  asio::io_context io;
  housekeeping tools(io);
  tools.set_background(true);
  tools.fill();
  io.run();
  io.restart();
  tools.cache.insert_or_assign(2, 2, 1min);
  BOOST_TEST(!io.stopped());
  io.run();
  BOOST_TEST(tools.events.empty());
}

BOOST_AUTO_TEST_CASE(a_task_that_never_catches_up_lets_run_return) {
  asio::io_context io;
  housekeeping tools(io);
  tools.set_background(true);
  auto work = asio::make_work_guard(io);
  int runs = 0;
  tools.tasks.schedule_at_fixed_rate(0s, 1us, [&] {
    std::this_thread::sleep_for(100us);
    if (++runs == 20) work.reset();
  });
  io.run();
  BOOST_TEST(runs >= 20);
}

BOOST_AUTO_TEST_CASE(a_task_that_keeps_scheduling_another_lets_run_return) {
  asio::io_context io;
  housekeeping tools(io);
  tools.set_background(true);
  auto work = asio::make_work_guard(io);
  int runs = 0;
  const std::function<void()> again = [&] {
    if (++runs == 20) work.reset();
    if (runs < 10'000) tools.tasks.schedule_after(0s, again);
  };
  tools.tasks.schedule_after(0s, again);
  io.run();
  BOOST_TEST(runs >= 20);
  BOOST_TEST(runs < 10'000);
}

BOOST_AUTO_TEST_CASE(another_thread_may_schedule_and_switch_while_the_context_runs) {
  asio::io_context io;
  housekeeping tools(io);
  auto work = asio::make_work_guard(io);
  std::thread loop([&] { io.run(); });
  tools.tasks.schedule_after(1h, [] {});
  std::latch all_ran(200);
  for (int i = 0; i < 200; ++i) {
    tools.tasks.set_background(i % 3 != 0);
    tools.tasks.schedule_after(i * 5us, [&] { all_ran.count_down(); });
  }
  tools.tasks.set_background(true);
  wait_for(all_ran);
  work.reset();
  loop.join();
  BOOST_TEST(tools.tasks.pending() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()
