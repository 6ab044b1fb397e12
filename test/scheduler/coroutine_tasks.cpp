// Tasks that return an awaitable.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/task_scheduler.hpp>

#include "support/failing_executor.hpp"
#include "support/fixture.hpp"
#include "support/log_capture.hpp"

#include <atomic>
#include <latch>

BOOST_AUTO_TEST_SUITE(coroutine_tasks_tests)

namespace {

struct awaiting : log_capture, virtual_context {
  awaiting() : virtual_context({.logger = logger}) {}

  /// A task that takes `time`, and notes when it began and ended.
  auto taking(milliseconds time) {
    return [this, time, held = witness]() -> awaitable<void> {
      began.push_back(elapsed_ms());
      co_await async_sleep(time, use_awaitable);
      ended.push_back(elapsed_ms());
    };
  }

  static awaitable<void> fail_late() {
    co_await async_sleep(100ms, use_awaitable);
    throw std::runtime_error("late failure");
  }

  numbers began;
  numbers ended;
  std::shared_ptr<int> witness = std::make_shared<int>();
  task_scheduler tasks{io};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(on_virtual_time, awaiting)

BOOST_AUTO_TEST_CASE(every_one_off_form_runs_it_and_keeps_its_captures_to_the_end) {
  tasks.schedule_after(1s, taking(10s));
  tasks.schedule_at(start + 2s, taking(10s));
  tasks.schedule_at(wheel.wall_now() + 3s, taking(10s));
  auto after = tasks.submit_after(4s, taking(10s));
  auto at = tasks.submit_at(start + 5s, taking(10s));
  run_virtual_for(io, 10s);
  BOOST_TEST(witness.use_count() == 6);
  BOOST_CHECK(after.result.wait_for(0s) == std::future_status::timeout);
  run();
  CHECK_EACH(ended, (numbers{11'000, 12'000, 13'000, 14'000, 15'000}));
  BOOST_CHECK_NO_THROW((after.result.get(), at.result.get()));
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(runs_at_a_fixed_rate_never_overlap) {
  const auto beginnings = [](missed_tick missed) {
    awaiting c;
    c.tasks.schedule_at_fixed_rate(0s, 100ms, c.taking(250ms), missed);
    run_virtual_for(c.io, 700ms);
    c.tasks.stop();
    c.run();
    return c.began;
  };
  CHECK_EACH(beginnings(missed_tick::burst), (numbers{0, 250, 500}));
  CHECK_EACH(beginnings(missed_tick::skip), (numbers{0, 300, 600}));
}

BOOST_AUTO_TEST_CASE(a_fixed_rate_makes_up_its_runs_after_a_stall) {
  int runs = 0;
  tasks.schedule_at_fixed_rate(1ms, 1ms, [&]() -> awaitable<void> {
    if (++runs % 2 == 0) co_await asio::post(io, use_awaitable);
  });
  advance(5s);
  BOOST_TEST(runs == 5000);
  tasks.stop();
}

BOOST_AUTO_TEST_CASE(a_fixed_delay_counts_from_the_coroutines_end) {
  tasks.schedule_with_fixed_delay(0s, 100ms, taking(250ms));
  run_virtual_for(io, 1s);
  CHECK_EACH(began, (numbers{0, 350, 700}));
  tasks.stop();
}

BOOST_AUTO_TEST_CASE(a_future_carries_the_result_the_exception_or_the_cancellation) {
  // Neither copyable nor default-constructible, which co_spawn's own results have to be.
  struct boxed {
    explicit boxed(int number) : value(std::make_unique<int>(number)) {}
    std::unique_ptr<int> value;
  };
  auto value = tasks.submit_after(1s, []() -> awaitable<boxed> {
    co_await async_sleep(1s, use_awaitable);
    co_return boxed(7);
  });
  auto failure = tasks.submit_after(1s, &fail_late);
  auto cancelled = tasks.submit_after(1s, taking(1s));
  cancelled.handle.cancel();
  run();
  BOOST_TEST(*value.result.get().value == 7);
  CHECK_THROWS_WITH(failure.result.get(), std::runtime_error, "late failure");
  BOOST_TEST(thrown_code([&] { cancelled.result.get(); }) == aborted);
  BOOST_TEST(lines().empty());
}

BOOST_AUTO_TEST_CASE(an_exception_is_logged_and_obeys_on_failure) {
  const task_handle stubborn = tasks.schedule_at_fixed_rate(0s, 1s, &fail_late);
  const task_handle fragile = tasks.schedule_with_fixed_delay(0s, 1s, &fail_late, on_failure::stop);
  run_virtual_for(io, 1500ms);
  CHECK_EACH(lines(), strings(3, "warning tickwheel: a task threw: late failure"));
  BOOST_CHECK(!stubborn.is_cancelled() && fragile.is_cancelled());
}

BOOST_AUTO_TEST_CASE(it_may_use_its_handle_after_a_suspension) {
  auto job = tasks.submit_after(0s, [&](const task_handle& self) -> awaitable<std::size_t> {
    co_await async_sleep(1s, use_awaitable);
    ended.push_back(elapsed_ms());
    if (ended.size() < 3) self.reschedule_after(10ms);
    co_return ended.size();
  });
  run();
  CHECK_EACH(ended, (numbers{1000, 2010, 3020}));
  BOOST_TEST(job.result.get() == 1U);
}

BOOST_AUTO_TEST_CASE(cancel_stop_and_destruction_let_the_run_end_and_prevent_the_next) {
  using owner = std::optional<task_scheduler>;
  const std::vector<std::function<void(owner&, const task_handle&)>> ways{
      [](owner&, const task_handle& task) { BOOST_TEST(task.cancel()); },
      [](owner& all, const task_handle&) { BOOST_TEST(all->cancel() == 1U); },
      [](owner& all, const task_handle&) { BOOST_TEST(all->stop().size() == 1U); },
      [](owner& all, const task_handle&) { all.reset(); }};
  for (const auto& way : ways) {
    awaiting c;
    owner serial(asio::make_strand(c.io));
    const task_handle task = serial->schedule_at_fixed_rate(0s, 100ms, c.taking(1s));
    c.pass(10ms);
    way(serial, task);
    BOOST_TEST((task.is_cancelled() && c.witness.use_count() == 2));
    c.run();
    CHECK_EACH(c.ended, numbers{1000});
    BOOST_TEST(c.witness.use_count() == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_context_that_is_destroyed_mid_run_aborts_the_future) {
  auto c = std::make_unique<awaiting>();
  const std::weak_ptr<int> captures = c->witness;
  auto job = c->tasks.submit_after(0s, c->taking(1h));
  const task_handle periodic = c->tasks.schedule_at_fixed_rate(0s, 1s, c->taking(1h));
  c->pass(1ms);
  BOOST_TEST(c->began.size() == 2U);
  c.reset();
  BOOST_TEST(thrown_code([&] { job.result.get(); }) == aborted);
  BOOST_TEST((captures.expired() && periodic.is_cancelled()));
}

BOOST_AUTO_TEST_CASE(a_run_whose_coroutine_cannot_be_spawned_is_made_by_the_next_run) {
  int until_failure = 2;  // The first takes the task to the executor.
  task_scheduler unlucky(failing_executor{&io, &until_failure});
  unlucky.schedule_after(1s, taking(1s));
  BOOST_CHECK_THROW(run(), std::bad_alloc);
  run();
  CHECK_EACH(ended, numbers{2000});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_CASE(its_own_thread_finishes_a_suspended_task_before_it_ends) {
  std::latch suspended(1);
  bool finished = false;
  {
    task_scheduler tasks;
    tasks.schedule_after(0s, [&](const task_handle& self) -> awaitable<void> {
      suspended.count_down();
      while (!self.is_cancelled()) co_await async_sleep(100us, use_awaitable);
      co_await async_sleep(1ms, use_awaitable);
      finished = true;
    });
    wait_for(suspended);
    BOOST_TEST(tasks.submit_after(0s, [] { return 1; }).result.get() == 1);
  }
  BOOST_TEST(finished);
}

BOOST_AUTO_TEST_CASE(it_may_destroy_its_scheduler_and_go_on) {
  auto tasks = std::make_unique<task_scheduler>();
  std::latch submitted(1);
  auto job = tasks->submit_after(0s, [&]() -> awaitable<int> {
    wait_for(submitted);
    tasks.reset();
    co_await async_sleep(1ms, use_awaitable);
    co_return 7;
  });
  submitted.count_down();
  BOOST_TEST(job.result.get() == 7);
}

BOOST_AUTO_TEST_CASE(on_several_threads_no_two_runs_of_a_task_overlap) {
  for (const bool on_strand : {false, true}) {
    asio::io_context io;
    asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 20us});
    const auto strand = asio::make_strand(io);
    task_scheduler tasks(on_strand ? asio::any_io_executor(strand) : io.get_executor());
    std::atomic<int> faults = 0;
    std::array<int, 8> runs{};
    for (int& count : runs) {
      tasks.schedule_at_fixed_rate(0s, 5us, [&](const task_handle& self) -> awaitable<void> {
        const int before = count;
        if (before % 3 != 0) co_await async_sleep(10us, use_awaitable);
        if (count++ != before || strand.running_in_this_thread() != on_strand) ++faults;
        if (count % 7 == 0) self.reschedule_after(0s);
        if (count == 200) self.cancel();
      });
    }
    run_on_threads(io, 4);
    BOOST_TEST(faults == 0);
    BOOST_TEST(std::ranges::count(runs, 200) == 8);
  }
}

BOOST_AUTO_TEST_SUITE_END()
