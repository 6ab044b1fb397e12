// Which wheel keeps a limit, when the caller and the operation are on different contexts.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/virtual_clock.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(across_contexts_tests)

namespace {

awaitable<void> work_for(nanoseconds time) { co_await async_sleep(time, use_awaitable); }

struct caller_and_worker {
  /// What each has pending a millisecond after `call` has begun. The work itself is one wait.
  numbers pending_during(awaitable<void> call) {
    asio::co_spawn(asio::make_strand(caller.io), std::move(call), rethrow);
    run_virtual_for(caller.io, 1ms);
    numbers found{static_cast<std::int64_t>(caller.pending()),
                  static_cast<std::int64_t>(worker.pending())};
    caller.run();
    return found;
  }

  std::shared_ptr<virtual_clock> clock = std::make_shared<virtual_clock>();
  virtual_context caller{wheel_options{.clock = clock}};
  virtual_context worker{wheel_options{.clock = clock}};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_coroutines_limit_is_on_its_own_wheel_unless_it_names_another,
                        caller_and_worker) {
  const auto unnamed = [this]() -> awaitable<void> {
    co_await asio::co_spawn(worker.ex, work_for(10ms), timeout(5s, use_awaitable));
  };
  const auto named = [this]() -> awaitable<void> {
    co_await asio::co_spawn(worker.ex, work_for(10ms), timeout(worker.ex, 5s, use_awaitable));
  };
  CHECK_EACH(pending_during(unnamed()), (numbers{1, 1}));
  CHECK_EACH(pending_during(named()), (numbers{0, 2}));
}

BOOST_FIXTURE_TEST_CASE(a_callbacks_limit_is_on_its_own_wheel_only_if_it_was_set_there,
                        caller_and_worker) {
  const auto start = [this] {
    asio::co_spawn(worker.ex, work_for(10ms), timeout(5s, bind_executor(caller.ex, &rethrow)));
  };
  start();
  BOOST_TEST(caller.pending() == 0U);
  asio::post(caller.io, start);
  caller.poll();
  BOOST_TEST(caller.pending() == 1U);
  BOOST_TEST(worker.pending() == 1U);
  caller.run();
}

// TSan, and the assertion in the wheel's lock, see a thread that uses the other's wheel.
BOOST_AUTO_TEST_CASE(limits_that_pass_and_limits_that_do_not_leave_single_threaded_wheels_apart) {
  asio::io_context caller(1);
  asio::io_context worker(1);
  const wheel_options options{.single_threaded = true};
  const auto& wheel = asio::make_service<wheel_timer_service>(caller, options);
  asio::make_service<wheel_timer_service>(worker, options);
  const asio::any_io_executor there = worker.get_executor();
  int answered = 0;
  int timed_out = 0;
  const auto ask = [&]() -> awaitable<void> {
    for (int i = 0; i < 20; ++i) {
      co_await asio::co_spawn(there, work_for(50us), timeout(1h, use_awaitable));
      ++answered;
      try {
        co_await asio::co_spawn(there, work_for(1h), timeout(5ms, use_awaitable));
      } catch (const sys::system_error& failure) {
        if (failure.code() == error::timeout) ++timed_out;
      }
    }
  };
  for (int i = 0; i < 20; ++i) asio::co_spawn(caller, ask(), rethrow);
  auto work = asio::make_work_guard(worker);
  const std::jthread thread([&] { worker.run(); });
  caller.run();
  work.reset();
  BOOST_TEST(answered == 400);
  BOOST_TEST(timed_out == 400);
  BOOST_TEST(wheel.stats().cancelled == 400U);
}

BOOST_AUTO_TEST_SUITE_END()
