// Several contexts on one virtual clock.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/lag_monitor.hpp>
#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/virtual_clock.hpp>
#include <tickwheel/wall_timer.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(virtual_clock_tests)

namespace {

struct two_cores {
  std::shared_ptr<virtual_clock> clock = std::make_shared<virtual_clock>();
  virtual_context a{wheel_options{.clock = clock}};
  virtual_context b{wheel_options{.single_threaded = true, .clock = clock}};
};

}  // namespace

BOOST_AUTO_TEST_CASE(a_call_to_another_context_takes_its_own_time) {
  // [shared_clock]
  const tickwheel::wheel_options options{.clock = std::make_shared<tickwheel::virtual_clock>()};
  asio::io_context front;
  asio::io_context back;
  asio::make_service<tickwheel::wheel_timer_service>(front, options);
  asio::make_service<tickwheel::wheel_timer_service>(back, options);
  const auto start = options.clock->now();

  const auto work = []() -> asio::awaitable<void> {
    co_await tickwheel::async_sleep(10ms, asio::use_awaitable);
  };
  const auto call = [&]() -> asio::awaitable<void> {
    co_await asio::co_spawn(back, work(), asio::use_awaitable);
  };
  bool succeeded = false;
  asio::co_spawn(front, tickwheel::timeout(5s, call()),
                 [&](const std::exception_ptr& failure) { succeeded = !failure; });
  tickwheel::run_virtual(front);  // Runs both, for 10 ms of virtual time.
  // [/shared_clock]
  BOOST_TEST(succeeded);
  BOOST_CHECK(options.clock->now() == start + 10ms);
  BOOST_TEST(asio::use_service<wheel_timer_service>(back).options().virtual_time);
}

BOOST_AUTO_TEST_CASE(the_order_is_the_same_whichever_context_is_named) {
  for (const bool by_first : {true, false}) {
    two_cores cores;
    std::string order;
    const auto mark = [&](char name) { return [&, name](auto... /*ec*/) { order += name; }; };
    for (const char name : {'1', '3'}) asio::post(cores.a.io, mark(name));
    for (const char name : {'2', '4'}) asio::post(cores.b.io, mark(name));
    async_sleep(cores.b.io, 2s, mark('7'));
    async_sleep(cores.a.io, 2s, mark('6'));
    async_sleep(cores.b.io, 1s, mark('5'));
    async_sleep(cores.a.io, 1h, mark('8'));
    run_virtual(by_first ? cores.a.io : cores.b.io);
    BOOST_TEST(order == "12345678");
  }
}

BOOST_FIXTURE_TEST_CASE(each_way_of_moving_time_reaches_them_all, two_cores) {
  numbers times;
  async_sleep(b.io, 1s, b.note_time(times));
  wall_timer wall(b.io, 1h);
  wall.async_wait(b.note_time(times));
  a.wheel.advance(3s);
  b.poll();
  a.wheel.step_wall_clock(1h);
  b.poll();
  CHECK_EACH(times, (numbers{3000, 3000}));
  run_virtual_for(a.io, 1s);
  BOOST_TEST(b.elapsed_ms() == 4000);
}

BOOST_FIXTURE_TEST_CASE(contexts_may_join_late_and_leave, two_cores) {
  a.wheel.step_wall_clock(-5h);
  numbers times;
  std::optional<virtual_context> late;
  async_sleep(a.io, 1s, [&](error_code) {
    late.emplace(wheel_options{.tick = 100ms, .clock = clock});
    async_sleep(late->io, 150ms, a.note_time(times));
  });
  a.run();
  CHECK_EACH(times, numbers{1200});
  BOOST_CHECK(late->wheel.wall_now() == b.wheel.wall_now());
  async_sleep(late->io, 1h, a.note_time(times));
  late.reset();
  a.run();
  BOOST_TEST(a.elapsed_ms() == 1200);
}

BOOST_FIXTURE_TEST_CASE(stopping_one_ends_the_run_and_loses_nothing, two_cores) {
  numbers times;
  async_sleep(a.io, 1s, [&](error_code) { b.io.stop(); });
  async_sleep(b.io, 2s, b.note_time(times));
  run_virtual_for(a.io, 1h);
  BOOST_TEST((a.elapsed_ms() == 1000 && b.io.stopped() && !a.io.stopped()));
  a.run();
  CHECK_EACH(times, numbers{2000});
}

BOOST_FIXTURE_TEST_CASE(background_work_goes_on_while_any_context_has_a_deadline, two_cores) {
  const lag_monitor lag(a.io, 50ms);
  async_sleep(b.io, 1s, asio::detached);
  a.run();
  BOOST_TEST(a.elapsed_ms() == 1000);
  BOOST_CHECK(lag.recent() == 0s);
}

BOOST_FIXTURE_TEST_CASE(a_hold_on_one_holds_them_all, two_cores) {
  numbers times;
  async_sleep(a.io, 1s, a.note_time(times));
  const std::jthread worker([&, hold = b.wheel.hold_time()] {
    std::this_thread::sleep_for(5ms);
    asio::post(b.io, [&] { times.push_back(b.elapsed_ms()); });
  });
  a.run();
  CHECK_EACH(times, (numbers{0, 1000}));
}

BOOST_FIXTURE_TEST_CASE(a_scheduler_with_its_own_thread_cannot_share_a_clock, two_cores) {
  CHECK_THROWS_WITH(task_scheduler(wheel_options{.clock = clock}), std::invalid_argument,
                    "wheel_options::clock");
}

BOOST_AUTO_TEST_SUITE_END()
