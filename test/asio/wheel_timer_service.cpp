#include <tickwheel/tickwheel.hpp>

#include "support/fixture.hpp"
#include "support/tracking.hpp"

#if defined(__unix__)
#include <sys/wait.h>
#include <unistd.h>
#endif

BOOST_AUTO_TEST_SUITE(wheel_timer_service_tests)

namespace {

void make_with(const wheel_options& options) {
  asio::io_context io;
  asio::make_service<wheel_timer_service>(io, options);
}

awaitable<void> sleep_owning(std::shared_ptr<int> resumed) {
  wheel_timer timer(co_await asio::this_coro::executor, 1h);
  co_await timer.async_wait(asio::as_tuple(use_awaitable));
  ++*resumed;
}

/// Blocks a strand, and checks that a timer elsewhere still fires.
void expect_tick_is_free_of(asio::io_context& io, const asio::any_io_executor& strand) {
  wheel_timer first(strand, 1ms);
  std::promise<void> other_fired;
  bool in_time = false;
  std::optional<wheel_timer> other;
  first.async_wait([&](error_code) {
    other.emplace(io, 1ms).async_wait([&](error_code) { other_fired.set_value(); });
    in_time = other_fired.get_future().wait_for(20s) == std::future_status::ready;
  });
  run_on_threads(io, 2);
  BOOST_TEST(in_time);
}

}  // namespace

BOOST_AUTO_TEST_CASE(bad_options_name_field_value_and_range) {
  using std::invalid_argument;
  CHECK_THROWS_WITH(make_with({.tick = 0s}), invalid_argument,
                    "wheel_options::tick is 0 ns; it must be from 1 us to 24 h");
  // In nanoseconds, this would wrap to 25 minutes.
  CHECK_THROWS_WITH(make_with({.tick = std::chrono::hours(5'124'096)}), invalid_argument,
                    "tick is");
  CHECK_THROWS_WITH(make_with({.slots = 1}), invalid_argument, "slots is 1; it must be from 2 to");
  CHECK_THROWS_WITH(make_with({.slots = 65537}), invalid_argument, "slots is 65537");
  CHECK_THROWS_WITH(make_with({.late_warning = -1s}), invalid_argument, "late_warning is -1 s");
}

BOOST_FIXTURE_TEST_CASE(only_virtual_time_advances_and_only_forward, virtual_context) {
  CHECK_THROWS_WITH(wheel.advance(-1s), std::invalid_argument, "negative");
  asio::io_context real;
  CHECK_THROWS_WITH(run_virtual(real), std::logic_error, "virtual_time");
  CHECK_THROWS_WITH(asio::use_service<wheel_timer_service>(real).advance(1s), std::logic_error,
                    "virtual_time");
}

BOOST_AUTO_TEST_CASE(an_empty_executor_is_refused_by_every_tool) {
  using refusal = asio::execution::bad_executor;
  const asio::any_io_executor none;
  BOOST_CHECK_THROW(wheel_timer{none}, refusal);
  BOOST_CHECK_THROW(idle_timer(none, 1s), refusal);
  BOOST_CHECK_THROW(wheel_ticker(none, 1s), refusal);
  BOOST_CHECK_THROW(task_scheduler{none}, refusal);
  BOOST_CHECK_THROW(delay_queue<int>{none}, refusal);
  BOOST_CHECK_THROW(idle_reaper(none, {}), refusal);
  BOOST_CHECK_THROW((expiring_map<int, int>(none, 1s)), refusal);
  BOOST_CHECK_THROW(time_budget(none, 1s), refusal);
  BOOST_CHECK_THROW(async_sleep(none, 1s, asio::detached), refusal);
  asio::io_context io;
  BOOST_CHECK_THROW(async_sleep(io, 1s, timeout(none, 1s, asio::detached)), refusal);
  BOOST_CHECK_THROW(std::ignore = idle_reaper(io, {}).watch(none, [](idle_event) {}), refusal);
}

BOOST_AUTO_TEST_CASE(errors_match_their_conditions) {
  BOOST_CHECK(error_code(error::timeout) == sys::errc::timed_out);
  BOOST_CHECK(std::error_code(error_code(error::idle)) == std::errc::timed_out);
  BOOST_CHECK(error_code(error::stopped) != sys::errc::timed_out);
  BOOST_TEST(error_code(error::too_many_timers).message().ends_with("wheel_options::max_pending"));
}

BOOST_FIXTURE_TEST_CASE(run_virtual_honours_stop_and_resumes, virtual_context) {
  numbers times;
  wheel_timer first(io, 1s);
  wheel_timer second(io, 2s);
  first.async_wait([&](error_code) { io.stop(); });
  second.async_wait(note_time(times));
  run();
  BOOST_TEST(elapsed_ms() == 1000);
  run();
  CHECK_EACH(times, numbers{2000});
}

BOOST_FIXTURE_TEST_CASE(an_hour_takes_one_wakeup_per_level, virtual_context) {
  numbers times;
  wheel_timer timer(io, 1h);
  timer.async_wait(note_time(times));
  run();
  CHECK_EACH(times, numbers{3'600'000});
  BOOST_TEST(wheel.stats().wakeups == 3U);
}

BOOST_FIXTURE_TEST_CASE(a_long_sleep_adds_no_wakeups, virtual_context) {
  advance(100h);
  wheel_timer timer(io, 5ms);
  timer.async_wait(asio::detached);
  run();
  BOOST_TEST(wheel.stats().wakeups == 1U);
}

BOOST_AUTO_TEST_CASE(cancelling_the_only_wait_ends_run) {
  asio::io_context io;
  codes results;
  wheel_timer timer(io, 1h);
  timer.async_wait(note(results));
  io.poll();
  timer.cancel();
  io.run();
  io.restart();
  timer.expires_after(1ms);
  timer.async_wait(note(results));
  io.run();
  CHECK_EACH(results, (codes{aborted, ok}));
}

BOOST_AUTO_TEST_CASE(a_wait_for_ever_keeps_run_alive_without_waking) {
  asio::io_context io;
  codes results;
  wheel_timer timer(io, nanoseconds::max());
  timer.async_wait(note(results));
  io.poll();
  BOOST_TEST(io.run_for(10ms) == 0U);
  BOOST_TEST(!io.stopped());
  BOOST_TEST(timer.cancel() == 1U);
  io.run();
  CHECK_EACH(results, codes{aborted});
}

BOOST_AUTO_TEST_CASE(later_deadlines_leave_the_system_timer_alone) {
  asio::io_context io;
  auto& wheel = asio::make_service<wheel_timer_service>(io);
  std::vector<wheel_timer> timers;
  timers.reserve(100'000);
  for (int i = 0; i < 100'000; ++i) timers.emplace_back(io, 1h).async_wait(asio::detached);
  io.poll();
  const auto rearms = wheel.stats().rearms;
  for (wheel_timer& timer : timers) timer.reschedule_after(2h);
  BOOST_TEST(io.poll() == 0U);
  BOOST_TEST(wheel.stats().rearms == rearms);

  wheel_timer& chosen = timers[777];
  chosen.async_wait([&](error_code) { io.stop(); });
  chosen.reschedule_after(20ms);
  io.run();
  BOOST_CHECK(steady_clock::now() >= chosen.expiry());
  BOOST_TEST(wheel.stats().fired == 2U);
}

BOOST_AUTO_TEST_CASE(a_past_deadline_does_not_wait_for_a_tick) {
  asio::io_context io;
  asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 1h});
  codes results;
  wheel_timer timer(io, 1ms);
  timer.wait();
  timer.async_wait(note(results));
  io.poll();
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE(one_poll_always_delivers_an_overdue_wait) {
  int delivered = 0;
  for (int i = 0; i < 200; ++i) {
    asio::io_context io;
    wheel_timer timer(io, -1ms);
    timer.async_wait([&](error_code) { ++delivered; });
    io.poll();
  }
  BOOST_TEST(delivered == 200);
}

BOOST_AUTO_TEST_CASE(an_earlier_deadline_takes_two_handlers) {
  asio::io_context io;
  auto& wheel = asio::make_service<wheel_timer_service>(io);
  wheel_timer timer(io, 1h);
  codes results;
  timer.async_wait(note(results));
  io.poll();
  timer.reschedule_after(5ms);
  // The tick, and the wait.
  BOOST_TEST(io.run() == 2U);
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(wheel.stats().fired == 1U);
}

BOOST_AUTO_TEST_CASE(real_timers_are_never_early) {
  for (const bool single_threaded : {false, true}) {
    asio::io_context io;
    asio::make_service<wheel_timer_service>(
        io, wheel_options{.tick = 3ms, .slots = 2, .single_threaded = single_threaded});
    std::vector<wheel_timer> timers;
    timers.reserve(300);
    int punctual = 0;
    for (int i = 0; i < 300; ++i) {
      wheel_timer& timer = timers.emplace_back(io, i * 137us);
      timer.async_wait(
          [&](error_code ec) { punctual += !ec && steady_clock::now() >= timer.expiry() ? 1 : 0; });
    }
    io.run();
    BOOST_TEST(punctual == 300);
  }
}

BOOST_AUTO_TEST_CASE(shutdown_frees_suspended_coroutines_without_resuming) {
  const auto resumed = std::make_shared<int>(0);
  {
    asio::io_context io;
    for (int i = 0; i < 500; ++i) {
      asio::co_spawn(io, sleep_owning(resumed), asio::detached);
      asio::co_spawn(asio::make_strand(io), sleep_owning(resumed), asio::detached);
    }
    io.poll();
    BOOST_TEST(resumed.use_count() == 1001);
  }
  BOOST_TEST(resumed.use_count() == 1);
  BOOST_TEST(*resumed == 0);
}

BOOST_AUTO_TEST_CASE(a_dying_handler_may_use_timers) {
  int invoked = 0;
  const auto witness = std::make_shared<int>();
  {
    asio::io_context io;
    const auto other = std::make_shared<wheel_timer>(io, 1h);
    other->async_wait([&invoked, other, witness](error_code) { ++invoked; });
    const std::shared_ptr<void> on_destruction(nullptr, [&, other](void*) {
      other->reschedule_after(1s);
      other->async_wait([&invoked, witness](error_code) { ++invoked; });
      wheel_timer(io, 1s).async_wait([&invoked, witness](error_code) { ++invoked; });
    });
    const auto timer = std::make_shared<wheel_timer>(io, 1s);
    timer->async_wait([timer, on_destruction](error_code) {});
  }
  BOOST_TEST(invoked == 0);
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_timer_may_be_destroyed_after_its_context) {
  std::optional<wheel_timer> timer;
  const auto witness = std::make_shared<int>();
  {
    asio::io_context io;
    timer.emplace(io, 1h).async_wait([witness](error_code) {});
  }
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_handler_runs_on_its_own_context) {
  asio::io_context a;
  asio::io_context b;
  wheel_timer timer(a, 5ms);
  bool on_b = false;
  timer.async_wait(asio::bind_executor(
      b, [&](error_code ec) { on_b = !ec && b.get_executor().running_in_this_thread(); }));
  b.poll();
  BOOST_TEST(!b.stopped());
  a.run();
  BOOST_TEST(!on_b);
  b.run();
  BOOST_TEST(on_b);
}

BOOST_AUTO_TEST_CASE(either_context_may_end_while_a_handler_is_on_its_way) {
  codes results;
  std::optional<asio::io_context> a(std::in_place);
  std::optional<asio::io_context> b(std::in_place);
  {
    wheel_timer timer(asio::make_strand(*a));
    timer.async_wait(asio::bind_executor(*b, note(results)));
    a->run();
  }
  a.reset();
  b->run();
  CHECK_EACH(results, codes{aborted});

  wheel_timer timer(a.emplace());
  timer.async_wait(asio::bind_executor(*b, note(results)));
  a->run();
  b.reset();
  BOOST_TEST(timer.cancel() == 0U);
  BOOST_TEST(results.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_wait_that_has_left_its_context_needs_it_no_more) {
  enum class then : std::uint8_t { nothing, cancel, move_earlier };
  for (const then step : {then::nothing, then::cancel, then::move_earlier}) {
    asio::io_context a;
    asio::io_context b;
    codes results;
    wheel_timer lease(a);
    lease.async_wait(asio::bind_executor(b, note(results)));
    a.run();
    lease.reschedule_after(step == then::nothing ? 5ms : 1h);
    if (step != then::nothing) {
      b.poll();
      BOOST_TEST(results.empty());
      step == then::cancel ? void(lease.cancel()) : lease.reschedule_after(5ms);
    }
    b.run();
    CHECK_EACH(results, codes{step == then::cancel ? aborted : ok});
    BOOST_CHECK(step == then::cancel || steady_clock::now() >= lease.expiry());
  }
}

BOOST_AUTO_TEST_CASE(either_context_may_end_while_a_wait_is_on_the_others_timer) {
  for (const bool theirs_first : {false, true}) {
    const auto witness = std::make_shared<int>();
    std::optional<asio::io_context> a(std::in_place);
    std::optional<asio::io_context> b(std::in_place);
    std::optional<wheel_timer> lease(*a);
    lease->async_wait(asio::bind_executor(*b, [witness](error_code) { ++*witness; }));
    a->run();
    lease->reschedule_after(1h);
    b->poll();
    (theirs_first ? b : a).reset();
    (theirs_first ? a : b).reset();
    BOOST_TEST(witness.use_count() == 1);
    BOOST_TEST(*witness == 0);
  }
}

#if defined(__unix__)
BOOST_AUTO_TEST_CASE(after_a_fork_each_process_has_the_wait) {
  asio::io_context io;
  codes results;
  // It needs the marker too.
  idle_timer timer(io, 50ms);
  timer.async_wait(note(results));
  io.poll();
  io.notify_fork(asio::io_context::fork_prepare);
  const pid_t child = fork();
  io.notify_fork(child == 0 ? asio::io_context::fork_child : asio::io_context::fork_parent);
  io.run_for(20s);
  if (child == 0) _exit(results == codes{ok} ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  BOOST_TEST(status == 0);
  CHECK_EACH(results, codes{ok});
}
#endif

BOOST_AUTO_TEST_CASE(works_on_a_thread_pool) {
  asio::thread_pool pool(3);
  std::atomic<int> fired = 0;
  std::vector<wheel_timer> timers;
  timers.reserve(600);
  const auto count = [&](error_code ec) { fired += ec ? 0 : 1; };
  for (int i = 0; i < 300; ++i) {
    timers.emplace_back(asio::make_strand(pool), (i % 5) * 1ms).async_wait(count);
    timers.emplace_back(pool, (i % 5) * 1ms).async_wait(count);
  }
  pool.join();
  BOOST_TEST(fired == 600);
}

BOOST_AUTO_TEST_CASE(the_tick_does_not_inherit_the_first_timers_strand) {
  asio::io_context plain;
  expect_tick_is_free_of(plain, asio::make_strand(plain));
  asio::io_context nested;
  expect_tick_is_free_of(nested,
                         asio::make_strand(asio::any_io_executor(asio::make_strand(nested))));
}

BOOST_AUTO_TEST_CASE(the_tick_does_not_inherit_the_first_timers_work) {
  asio::io_context io;
  codes results;
  wheel_timer(asio::require(io.get_executor(), asio::execution::outstanding_work.tracked), 1h)
      .async_wait(note(results));
  io.run();
  CHECK_EACH(results, codes{aborted});
}

BOOST_AUTO_TEST_CASE(an_unknown_executor_can_drive_the_wheel) {
  tracking_executor::record record;
  asio::io_context io;
  wheel_timer timer(tracking_executor(io, record), 2ms);
  int depth = 0;
  timer.async_wait([&](error_code) { depth = record.depth; });
  io.run();
  BOOST_TEST(depth == 1);
  BOOST_TEST(record.work == 0);
}

BOOST_AUTO_TEST_CASE(a_slow_handler_holds_back_nothing_in_its_batch) {
  asio::io_context io;
  std::latch all_running(3);
  std::atomic<int> released = 0;
  wheel_timer timer(io, 2ms);
  for (int i = 0; i < 3; ++i) {
    timer.async_wait([&](error_code) {
      all_running.count_down();
      wait_for(all_running);
      ++released;
    });
  }
  run_on_threads(io, 3);
  BOOST_TEST(released == 3);
}

BOOST_AUTO_TEST_CASE(a_context_made_where_another_was_gets_its_own_service) {
  std::optional<asio::io_context> io;
  for (const auto tick : {1ms, 2ms}) {
    const auto& wheel =
        asio::make_service<wheel_timer_service>(io.emplace(), wheel_options{.tick = tick});
    wheel_timer timer(*io, 1h);
    timer.async_wait([](error_code) {});
    BOOST_TEST(wheel.stats().pending == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_service_first_made_at_shutdown_destroys_no_handler_under_its_lock) {
  const auto witness = std::make_shared<int>();
  {
    asio::io_context io;
    const auto last_words = [witness, strand = asio::make_strand(io)](void* /*none*/) {
      auto inner = std::make_shared<wheel_timer>(strand, 1h);
      inner->async_wait([witness](error_code) {});
      wheel_timer(strand, 1h).async_wait([inner = std::move(inner)](error_code) {});
    };
    asio::post(io, [at_destruction = std::shared_ptr<void>(nullptr, last_words)] {});
  }
  BOOST_TEST(witness.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_service_that_is_looked_up_as_it_dies_is_not_remembered) {
  std::optional<asio::io_context> io(std::in_place);
  const auto at_destruction = [](auto action) { return std::shared_ptr<void>(nullptr, action); };
  asio::post(*io, [first = at_destruction([&, &dying = *io](void* /*none*/) {
                     const auto look_up = [&dying](void* /*none*/) { wheel_timer{dying}; };
                     async_sleep(dying, 1h, [second = at_destruction(look_up)](error_code) {});
                   })] {});
  const auto& wheel = asio::make_service<wheel_timer_service>(io.emplace());
  async_sleep(*io, 1h, asio::detached);
  BOOST_TEST(wheel.stats().pending == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_wait_does_not_overtake_one_that_came_back, virtual_context) {
  asio::io_context other;
  const auto work = asio::make_work_guard(io);
  numbers order;
  wheel_timer timer(io, 1ms);
  for (const int n : {1, 2}) {
    timer.async_wait(asio::bind_executor(other, [&, n](error_code) { order.push_back(n); }));
  }
  advance(1ms);
  timer.reschedule_after(1ms);
  other.poll_one();
  wheel.advance(1ms);
  other.poll_one();
  poll();
  other.poll();
  CHECK_EACH(order, (numbers{1, 2}));
}

BOOST_AUTO_TEST_SUITE_END()
