#include <tickwheel/task_scheduler.hpp>

#include "support/failing_executor.hpp"
#include "support/fixture.hpp"
#include "support/log_capture.hpp"

#if defined(__linux__)
#include <pthread.h>
#endif

BOOST_AUTO_TEST_SUITE(task_scheduler_tests)

namespace {

struct scheduling : log_capture, virtual_context {
  explicit scheduling(std::size_t cap = 0)
      : virtual_context({.max_pending = cap, .logger = logger}) {}

  auto stamp() {
    return [this] { times.push_back(elapsed_ms()); };
  }

  numbers times;
  task_scheduler tasks{io};
};

}  // namespace

BOOST_AUTO_TEST_CASE(its_own_thread_runs_tasks_in_turn_past_a_failure) {
  const log_capture log;
  strings order;
  bool started = false;
  task_scheduler tasks({.virtual_time = true, .logger = log.logger},
                       [&] { started = order.empty(); });
  BOOST_TEST(tasks.schedule_after(3s, [&] { order.emplace_back("1"); }).cancel());
  auto second = tasks.submit_after(
      2s, [&] { order.push_back("2 after " + std::to_string(log.lines().size())); });
  tasks.schedule_after(1s, [&] {
    tasks.service().advance(5s);
    order.emplace_back("3");
    throw std::runtime_error("line one\nline two {}");
  });
  tasks.service().advance(1s);
  second.result.get();
  CHECK_EACH(order, (strings{"3", "2 after 1"}));
  CHECK_EACH(log.lines(), strings{R"(warning tickwheel: a task threw: line one\x0aline two {})"});
  BOOST_TEST(started);
}

BOOST_AUTO_TEST_CASE(on_a_pool_a_blocked_task_delays_no_other) {
  asio::thread_pool pool(5);
  task_scheduler tasks(pool);
  std::promise<void> second_ran;
  auto blocked = tasks.submit_after(1ms, [&] { return second_ran.get_future().wait_for(20s); });
  tasks.schedule_after(2ms, [&] { second_ran.set_value(); });
  BOOST_CHECK(blocked.result.get() == std::future_status::ready);
  pool.join();
}

BOOST_AUTO_TEST_CASE(a_strand_keeps_the_order_of_equal_delays) {
  asio::thread_pool pool(4);
  task_scheduler tasks(asio::make_strand(pool));
  for (const nanoseconds delay : {0us, 20us, 3000us}) {
    numbers order;
    for (int i = 0; i < 3000; ++i) tasks.schedule_after(delay, [&order, i] { order.push_back(i); });
    tasks.submit_after(delay, [] {}).result.get();
    BOOST_TEST(order.size() == 3000U);
    BOOST_TEST(std::ranges::is_sorted(order));
  }
  pool.join();
}

BOOST_AUTO_TEST_CASE(a_task_ran_exactly_when_cancel_returned_false) {
  constexpr std::size_t rounds = 5000;
  std::vector<char> ran(rounds);
  std::vector<char> too_late(rounds);
  {
    task_scheduler tasks(wheel_options{.tick = 1us});
    for (std::size_t i = 0; i < rounds; ++i) {
      const task_handle task = tasks.schedule_after((i % 7) * 1us, [&ran, i] { ran[i] = 1; });
      if (i % 3 == 0) std::this_thread::yield();
      if (i % 100 == 0) tasks.submit_after(10us, [] {}).result.get();
      too_late[i] = task.cancel() ? 0 : 1;
    }
  }
  BOOST_CHECK(ran == too_late);
  BOOST_TEST(std::ranges::count(ran, 1) >= 50);
}

BOOST_AUTO_TEST_CASE(a_producer_never_waits_for_a_running_task) {
  std::latch running(1);
  std::latch released(1);
  task_scheduler tasks;
  const task_handle busy = tasks.schedule_at_fixed_rate(0s, 1h, [&] {
    running.count_down();
    wait_for(released);
  });
  wait_for(running);
  BOOST_TEST(tasks.schedule_after(0s, [] {}).cancel());
  BOOST_TEST(busy.cancel());
  BOOST_TEST(tasks.stop().empty());
  released.count_down();
}

BOOST_AUTO_TEST_CASE(a_task_may_use_its_scheduler_while_the_destructor_waits) {
  error_code refusal;
  std::latch running(1);
  {
    task_scheduler tasks;
    tasks.schedule_after(0s, [&] {
      running.count_down();
      while (!refusal) refusal = thrown_code([&] { tasks.schedule_after(1h, [] {}).cancel(); });
    });
    wait_for(running);
  }
  BOOST_TEST(refusal == error_code(error::stopped));
}

BOOST_AUTO_TEST_CASE(a_task_may_destroy_its_scheduler_and_a_handle_outlive_it) {
  // The thread, and its hold on the logger, outlive this test.
  static const log_capture log;
  auto tasks = std::make_unique<task_scheduler>(wheel_options{.logger = log.logger});
  const task_handle dropped = tasks->schedule_after(1h, [] {});
  auto last = tasks->submit_after(0s, [&] { tasks.reset(); });
  last.result.get();
  BOOST_TEST(dropped.is_cancelled());
  BOOST_TEST(!dropped.cancel());
  BOOST_TEST(!dropped.reschedule_after(1s));
  CHECK_EACH(
      log.lines(),
      strings{
          "warning tickwheel: a task_scheduler was destroyed with 1 pending task(s), now dropped"});
}

BOOST_AUTO_TEST_CASE(background_tasks_are_dropped_without_a_warning) {
  const log_capture log;
  task_handle dropped;
  {
    task_scheduler tasks(wheel_options{.logger = log.logger});
    tasks.set_background(true);
    dropped = tasks.schedule_after(1h, [] {});
  }
  BOOST_TEST(dropped.is_cancelled());
  BOOST_TEST(log.lines().empty());
}

BOOST_FIXTURE_TEST_CASE(tasks_that_are_cancelled_in_any_number_neither_run_nor_stay_pending,
                        virtual_context) {
  for (const std::size_t cancelled : {1U, 31U, 32U, 33U, 100U}) {
    const auto runs = std::make_shared<std::size_t>(0);
    task_scheduler tasks(io);
    std::vector<task_handle> handles(cancelled + 3);
    for (task_handle& each : handles) each = tasks.schedule_after(1s, [runs] { ++*runs; });
    for (std::size_t i = 0; i < cancelled; ++i) BOOST_TEST(handles[i].cancel());
    BOOST_TEST(runs.use_count() == 4);
    BOOST_TEST(tasks.pending() == 3U);
    handles.clear();
    run();
    BOOST_TEST(*runs == 3U);
    BOOST_TEST(tasks.cancel() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(scheduling_after_stop_starts_no_thread) {
  bool started = false;
  {
    task_scheduler tasks({}, [&] { started = true; });
    tasks.stop();
    BOOST_TEST(thrown_code([&] { tasks.schedule_after(0s, [] {}); }) == error_code(error::stopped));
  }
  BOOST_TEST(!started);
}

BOOST_AUTO_TEST_CASE(a_task_that_is_cancelled_while_it_runs_cannot_reschedule_itself) {
  using owner = std::optional<task_scheduler>;
  const std::vector<std::function<void(owner&, const task_handle&)>> ways{
      [](owner&, const task_handle& task) { BOOST_TEST(!task.cancel()); },
      [](owner& all, const task_handle&) { BOOST_TEST(all->cancel() == 0U); },
      [](owner& all, const task_handle&) { BOOST_TEST(all->stop().empty()); },
      [](owner& all, const task_handle&) { all.reset(); }};
  for (const auto& way : ways) {
    virtual_context c;
    owner tasks(c.io);
    int runs = 0;
    int refusals = 0;
    const task_handle task = tasks->schedule_after(1s, [&](const task_handle& self) {
      if (++runs > 1) return;
      way(tasks, self);
      if (!self.reschedule_after(1s)) ++refusals;
    });
    c.run();
    BOOST_TEST((runs == 1 && refusals == 1 && task.is_cancelled() && task.is_expired()));
  }
}

BOOST_AUTO_TEST_CASE(no_task_is_lost_if_the_executor_fails_to_take_one) {
  constexpr int count = 4;
  for (int nth = 1; nth <= count; ++nth) {
    virtual_context c;
    int until_failure = nth;
    int runs = 0;
    task_scheduler tasks(failing_executor{&c.io, &until_failure});
    for (int i = 0; i < count; ++i) tasks.schedule_after(1s, [&] { ++runs; });
    BOOST_CHECK_THROW(c.advance(1s), std::bad_alloc);
    c.poll();
    BOOST_TEST(runs == count);
    BOOST_TEST(c.pending() == 0U);
  }
}

BOOST_FIXTURE_TEST_SUITE(on_virtual_time, scheduling)

BOOST_AUTO_TEST_CASE(tasks_run_in_deadline_order) {
  const task_handle task = tasks.schedule_after(3s, stamp());
  tasks.schedule_at(start + 1s, stamp());
  tasks.schedule_after(2s, stamp());
  BOOST_CHECK(!task.is_expired() && task.expiry() == start + 3s && tasks.pending() == 3);
  run();
  CHECK_EACH(times, (numbers{1000, 2000, 3000}));
  BOOST_CHECK(task.is_expired() && !task.cancel() && !task.is_cancelled());
}

BOOST_AUTO_TEST_CASE(periodic_tasks_outlive_failures_unless_told_not_to) {
  const auto fail = [] { throw std::runtime_error("failure"); };
  tasks.schedule_at_fixed_rate(1s, 1s, stamp());
  const task_handle stubborn = tasks.schedule_at_fixed_rate(2s, 2s, fail);
  const task_handle fragile = tasks.schedule_with_fixed_delay(1s, 1s, fail, on_failure::stop);
  pass(4s);
  CHECK_EACH(times, (numbers{1000, 2000, 3000, 4000}));
  BOOST_TEST(lines().size() == 3U);
  BOOST_CHECK(!stubborn.is_cancelled() && fragile.is_cancelled());
  CHECK_THROWS_WITH(tasks.schedule_at_fixed_rate(1s, 0s, [] {}), std::invalid_argument,
                    "period is 0");
}

BOOST_AUTO_TEST_CASE(a_rate_catches_up_and_a_delay_does_not) {
  const auto slow_at_first = [&](const task_handle& self) {
    stamp()();
    if (times.size() % 4 == 1) wheel.advance(250ms);
    if (times.size() % 4 == 0) BOOST_TEST(self.cancel());
  };
  tasks.schedule_at_fixed_rate(0s, 100ms, slow_at_first);
  run();
  tasks.schedule_with_fixed_delay(700ms, 100ms, slow_at_first);
  run();
  CHECK_EACH(times, (numbers{0, 250, 250, 300, 1000, 1350, 1450, 1550}));
}

BOOST_AUTO_TEST_CASE(a_task_can_be_rescheduled_from_outside_and_inside) {
  const task_handle task = tasks.schedule_after(1h, [&](task_handle& self) {
    stamp()();
    if (times.size() < 3) BOOST_TEST(self.reschedule_after(10ms));
  });
  BOOST_TEST(task.reschedule_at(start + 1s));
  run();
  CHECK_EACH(times, (numbers{1000, 1010, 1020}));
  BOOST_TEST(!task.reschedule_after(1s));
}

BOOST_AUTO_TEST_CASE(captures_are_released_by_cancel_and_by_running) {
  const auto witness = std::make_shared<int>();
  const task_handle cancelled = tasks.schedule_after(1s, [witness] {});
  const task_handle finished = tasks.schedule_after(1s, [witness] {});
  cancelled.cancel();
  BOOST_TEST(witness.use_count() == 2);
  run();
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_future_carries_the_result_the_exception_or_the_cancellation) {
  auto value = tasks.submit_after(1s, [held = std::make_unique<int>(7)] { return *held; });
  auto failure = tasks.submit_at(start, []() -> int { throw std::runtime_error("failure"); });
  auto cancelled = tasks.submit_after(1s, [] {});
  cancelled.handle.cancel();
  run();
  BOOST_TEST(value.result.get() == 7);
  CHECK_THROWS_WITH(failure.result.get(), std::runtime_error, "failure");
  BOOST_TEST(thrown_code([&] { cancelled.result.get(); }) == aborted);
  BOOST_TEST(lines().empty());
}

BOOST_AUTO_TEST_CASE(cancelling_within_a_tick_keeps_the_cap_exact) {
  scheduling capped(11);
  std::vector<task_handle> victims;
  capped.tasks.schedule_after(1s, [&] {
    for (const task_handle& victim : victims) BOOST_TEST(victim.cancel());
  });
  for (int i = 0; i < 10; ++i) victims.push_back(capped.tasks.schedule_after(1s, capped.stamp()));
  capped.run();
  BOOST_TEST(capped.times.empty());
  BOOST_TEST(capped.pending() == 0U);
  for (int i = 0; i < 11; ++i) capped.tasks.schedule_after(1s, [] {});
  BOOST_TEST(thrown_code([&] { capped.tasks.schedule_after(1s, [] {}); }) ==
             error_code(error::too_many_timers));
}

BOOST_AUTO_TEST_CASE(stop_returns_what_never_ran) {
  std::vector<task_handle> scheduled;
  scheduled.reserve(6);
  for (int i = 0; i < 6; ++i) scheduled.push_back(tasks.schedule_after(1s, stamp()));
  scheduled.back().cancel();
  scheduled.pop_back();
  std::vector<task_handle> unrun;
  tasks.schedule_after(999ms, [&] { unrun = tasks.stop(); });
  advance(1s);
  BOOST_CHECK(unrun == scheduled);
  BOOST_TEST(std::ranges::all_of(unrun, &task_handle::is_cancelled));
  BOOST_CHECK(times.empty() && tasks.stopped() && tasks.stop().empty());
  BOOST_TEST(thrown_code([&] { tasks.schedule_after(1s, [] {}); }) == error_code(error::stopped));
}

BOOST_AUTO_TEST_CASE(cancel_reaches_a_task_queued_on_a_strand) {
  task_scheduler serial(asio::make_strand(io));
  task_handle second;
  serial.schedule_after(1s, [&] { BOOST_TEST(second.cancel()); });
  second = serial.schedule_after(1s, stamp());
  run();
  BOOST_TEST(times.empty());
}

#if defined(__linux__)
BOOST_AUTO_TEST_CASE(its_own_thread_has_a_name) {
  std::array<char, 16> name{};
  task_scheduler named({}, [&] { pthread_getname_np(pthread_self(), name.data(), name.size()); });
  named.submit_after(0s, [] {}).result.get();
  BOOST_TEST(name.data() == std::string("tickwheel"));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(a_fixed_rate_task_takes_the_tickers_policies_after_a_stall) {
  const auto runs = [](auto... policy) {
    virtual_context c;
    task_scheduler tasks(c.io);
    numbers times;
    tasks.schedule_at_fixed_rate(1s, 1s, [&] { times.push_back(c.elapsed_ms()); }, policy...);
    c.advance(3500ms);
    run_virtual_for(c.io, 1200ms);
    tasks.stop();
    return times;
  };
  CHECK_EACH(runs(), (numbers{3500, 3500, 3500, 4000}));
  CHECK_EACH(runs(missed_tick::skip), (numbers{3500, 4000}));
  CHECK_EACH(runs(missed_tick::delay, on_failure::stop), (numbers{3500, 4500}));
}

BOOST_FIXTURE_TEST_CASE(cancel_ends_every_task_and_takes_later_ones, virtual_context) {
  task_scheduler tasks(io);
  numbers ran;
  std::vector<task_handle> handles;
  handles.reserve(3);
  for (int i = 0; i < 3; ++i)
    handles.push_back(tasks.schedule_after(1s, [&] { ran.push_back(1); }));
  handles[0].cancel();
  BOOST_TEST(tasks.cancel() == 2U);
  tasks.schedule_after(1s, [&] { ran.push_back(2); });
  run();
  BOOST_TEST(handles[2].is_cancelled());
  CHECK_EACH(ran, numbers{2});
}

BOOST_AUTO_TEST_SUITE_END()
