#include <tickwheel/tickwheel.hpp>

#include "support/fixture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(wall_timer_tests)

namespace {

using std::chrono::system_clock;

/// Each tool that takes a wall-clock time, set for an hour from now.
struct an_hour_ahead : virtual_context {
  explicit an_hour_ahead(const asio::any_io_executor* handlers = nullptr)
      : on(handlers == nullptr ? ex : *handlers), tasks(asio::make_strand(io)) {
    timer.async_wait(asio::bind_executor(on, done()));
    async_sleep_until(io, when, asio::bind_executor(on, done()));
    async_sleep(ex, 1000h, deadline(when, done()));
    tasks.schedule_at(when, done());
  }

  struct completion {
    void operator()(error_code /*ec*/ = {}) const {
      c->times.push_back(c->wheel.wall_now() < c->when ? -1 : c->elapsed_ms());
    }

    an_hour_ahead* c;
  };

  completion done() { return {this}; }

  asio::any_io_executor on;
  system_clock::time_point when = wall_now(io) + 1h;
  wall_timer timer{io, when};
  task_scheduler tasks;
  numbers times;
};

detail::engine& engine_of(asio::io_context& io) {
  return detail::driver_of(io.get_executor()).core();
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(every_tool_fires_on_time_with_no_wakeup_for_each_second, an_hour_ahead) {
  run();
  CHECK_EACH(times, numbers(4, 3'600'000));
  BOOST_TEST(wheel.stats().wakeups < 10U);
}

BOOST_FIXTURE_TEST_CASE(a_step_back_postpones_every_tool_and_no_steady_timer, an_hour_ahead) {
  numbers steady;
  async_sleep(io, 1h, note_time(steady));
  run_virtual_for(io, 30min);
  wheel.step_wall_clock(-3h);
  run();
  CHECK_EACH(times, numbers(4, 14'400'000));
  CHECK_EACH(steady, numbers{3'600'000});
}

BOOST_FIXTURE_TEST_CASE(a_step_forward_brings_every_tool_nearer, an_hour_ahead) {
  numbers steady;
  async_sleep(io, 1h, note_time(steady));
  wheel.step_wall_clock(59min);
  run();
  CHECK_EACH(times, numbers(4, 60'000));
  CHECK_EACH(steady, numbers{3'600'000});
}

BOOST_FIXTURE_TEST_CASE(a_step_past_the_deadline_fires_at_once_and_is_no_lateness, an_hour_ahead) {
  wheel.step_wall_clock(-5h);
  poll();
  wheel.step_wall_clock(7h);
  poll();
  CHECK_EACH(times, numbers(4, 0));
  BOOST_CHECK(wheel.stats().lateness.max() == 0s);
}

BOOST_AUTO_TEST_CASE(a_step_back_at_any_moment_of_a_delivery_holds_it) {
  for (int handlers = 0; handlers < 12; ++handlers) {
    an_hour_ahead c;
    // With its strand taken, a task has one more stage on its way.
    c.wheel.advance(1h);
    asio::post(c.io, [&] { asio::post(c.tasks.get_executor(), [] {}); });
    for (int i = 0; i < handlers; ++i) c.io.poll_one();
    const auto early = static_cast<std::ptrdiff_t>(c.times.size());
    c.wheel.step_wall_clock(-1s);
    c.run();
    BOOST_TEST_REQUIRE(c.times.size() == 4U);
    // A limit that has acted has only its operation's end still to report.
    BOOST_TEST(std::count(c.times.begin() + early, c.times.end(), 3'601'000) >= 3 - early);
    BOOST_TEST(std::count(c.times.begin(), c.times.end(), -1) <= 1);
  }
}

BOOST_AUTO_TEST_CASE(a_wait_on_its_way_to_another_context_comes_back) {
  asio::io_context other;
  const asio::any_io_executor there = other.get_executor();
  an_hour_ahead c(&there);
  c.advance(1h);
  c.wheel.step_wall_clock(-1s);
  other.poll();
  BOOST_TEST(c.times.size() == 2U);
  c.run();
  other.poll();
  CHECK_EACH(c.times, (numbers{3'600'000, 3'600'000, 3'601'000, 3'601'000}));
}

BOOST_FIXTURE_TEST_CASE(it_has_the_members_of_system_timer, virtual_context) {
  static_assert(std::same_as<wall_timer::traits_type, asio::system_timer::traits_type>);
  codes results;
  wall_timer timer(io, 1h);
  BOOST_CHECK(timer.expiry() == wheel.wall_now() + 1h);
  for (int i = 0; i < 3; ++i) timer.async_wait(note(results));
  BOOST_TEST(timer.cancel_one() == 1U);
  BOOST_TEST(timer.expires_after(2h) == 2U);
  timer.async_wait(note(results));
  wall_timer moved(std::move(timer));
  timer = wall_timer(io);
  wheel.step_wall_clock(90min);
  run();
  CHECK_EACH(results, (codes{aborted, aborted, aborted, ok}));
  BOOST_TEST(elapsed_ms() == 30 * 60'000);
  moved.expires_at(wheel.wall_now() + 1s);
  moved.wait();
  BOOST_CHECK(wheel.wall_now() == moved.expiry());
}

BOOST_FIXTURE_TEST_CASE(far_times_saturate, virtual_context) {
  using sys_hours = std::chrono::sys_time<std::chrono::hours>;
  codes results;
  wall_timer timer(io, sys_hours::max());
  BOOST_CHECK(timer.expiry() == system_clock::time_point::max());
  timer.async_wait(note(results));
  async_sleep_until(io, system_clock::time_point::max(), note(results));
  async_sleep_until(io, sys_hours::min(), note(results));
  async_sleep(ex, 1s, deadline(sys_hours::min(), note(results)));
  run();
  wheel.step_wall_clock(std::chrono::hours::max());
  run();
  BOOST_TEST(results.size() == 2U);
  BOOST_TEST(std::count(results.begin(), results.end(), error::timeout) == 1);
  BOOST_TEST(pending() == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_rescheduled_task_leaves_the_wall_clock, virtual_context) {
  task_scheduler tasks(io);
  numbers times;
  const task_handle task =
      tasks.schedule_at(wheel.wall_now() + 1h, [&] { times.push_back(elapsed_ms()); });
  BOOST_CHECK(task.expiry() == start + 1h);
  task.reschedule_after(2h);
  wheel.step_wall_clock(5h);
  run();
  CHECK_EACH(times, numbers{7'200'000});
}

BOOST_FIXTURE_TEST_CASE(a_step_leaves_room_for_other_handlers, virtual_context) {
  std::deque<wall_timer> timers;
  codes results;
  for (int i = 0; i < 20'000; ++i) timers.emplace_back(io, 2h).async_wait(note(results));
  wheel.step_wall_clock(1h);
  io.poll_one();
  // This one has yet to be filed again.
  const wall_timer moved = std::move(timers.back());
  BOOST_TEST(io.poll() > 20'000U / 1000);
  run();
  BOOST_TEST(results.size() == 20'000U);
  BOOST_TEST(elapsed_ms() == 3'600'000);
}

// These step the library's own view of the wall clock, and never the machine's.
BOOST_AUTO_TEST_CASE(on_the_real_clock_one_check_notices_a_step) {
  asio::io_context io;
  auto& wheel = asio::make_service<wheel_timer_service>(io);
  CHECK_THROWS_WITH(wheel.step_wall_clock(1s), std::logic_error, "virtual_time");
  codes results;
  for (int i = 0; i < 100; ++i) async_sleep_until(io, wheel.wall_now() + 1h, note(results));
  engine_of(io).wall().step(1h);
  io.run_for(30s);
  CHECK_EACH(results, codes(100, ok));
  BOOST_TEST(wheel.stats().wakeups <= 4U);

  wall_timer timer(io, 5ms);
  bool early = true;
  timer.async_wait([&](error_code) { early = wheel.wall_now() < timer.expiry(); });
  engine_of(io).wall().step(-20ms);
  io.restart();
  io.run();
  BOOST_TEST(!early);
  BOOST_CHECK(engine_of(io).wall().next_check() == detail::never);
}

BOOST_AUTO_TEST_SUITE_END()
