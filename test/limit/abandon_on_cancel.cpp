#include <tickwheel/abandon_on_cancel.hpp>
#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(abandon_on_cancel_tests)

namespace {

using answer = std::shared_ptr<int>;

awaitable<answer> look_up(answer value) { co_return value; }

/// Nothing runs `pool` until the test does, as if all its threads were blocked.
struct blocked_pool : virtual_context {
  /// Starts a call, and notes how it ends.
  void start() {
    const auto done = [this, kept = witness](const std::exception_ptr& failure, const answer& got) {
      results.push_back(thrown_code(failure));
      BOOST_TEST((got == (failure ? nullptr : value)));
    };
    asio::co_spawn(
        pool, look_up(value),
        abandon_on_cancel(asio::bind_cancellation_slot(signal.slot(), bind_executor(ex, done))));
  }

  codes results;
  answer value = std::make_shared<int>(7);
  answer witness = std::make_shared<int>();
  asio::cancellation_signal signal;
  asio::io_context pool;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_cancellation_completes_the_handler_and_the_late_result_is_destroyed,
                        blocked_pool) {
  for (const auto type : {asio::cancellation_type::terminal, asio::cancellation_type::total}) {
    start();
    signal.emit(type);
    signal.emit(type);
    BOOST_TEST(results.empty());
    io.restart();
    io.run();  // Returns, since the call holds no work here.
    BOOST_TEST(witness.use_count() == 1);
    BOOST_TEST(value.use_count() == 2);
    pool.restart();
    pool.run();
    poll();
    CHECK_EACH(std::exchange(results, {}), codes{aborted});
    BOOST_TEST(value.use_count() == 1);
  }
}

BOOST_FIXTURE_TEST_CASE(a_result_that_came_first_is_delivered_on_the_handlers_executor,
                        blocked_pool) {
  start();
  signal.emit(asio::cancellation_type::none);
  poll();
  BOOST_TEST(!io.stopped());
  pool.run();
  BOOST_TEST(results.empty());
  signal.emit(asio::cancellation_type::terminal);
  io.run();
  CHECK_EACH(results, codes{ok});
}

BOOST_FIXTURE_TEST_CASE(the_handler_goes_with_an_operation_that_is_destroyed, blocked_pool) {
  start();
  std::destroy_at(&pool);
  std::construct_at(&pool);
  BOOST_TEST(witness.use_count() == 1);
  signal.emit(asio::cancellation_type::terminal);
  io.run();
  BOOST_TEST(results.empty());
}

BOOST_AUTO_TEST_CASE(a_limit_ends_the_wait_in_either_order_and_the_callers_context_may_go_first) {
  asio::io_context pool;
  const answer key = std::make_shared<int>();
  const auto call = [&]() -> awaitable<void> {
    // [pool]
    co_await asio::co_spawn(
        pool, look_up(key),
        tickwheel::abandon_on_cancel(tickwheel::timeout(100ms, asio::use_awaitable)));
    // [/pool]
  };
  const auto reversed = [&]() -> awaitable<void> {
    co_await asio::co_spawn(pool, look_up(key), timeout(100ms, abandon_on_cancel(use_awaitable)));
  };
  {
    virtual_context caller;
    BOOST_TEST(thrown_code([&] { caller.run(call()); }) == error_code(error::timeout));
    BOOST_TEST(thrown_code([&] { caller.run(reversed()); }) == error_code(error::timeout));
    BOOST_TEST(caller.elapsed_ms() == 200);
  }
  pool.run();
  BOOST_TEST(key.use_count() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_call_with_no_time_left_fails_without_the_pool, blocked_pool) {
  const auto call = [this]() -> awaitable<void> {
    co_await asio::co_spawn(pool, look_up(value), abandon_on_cancel(timeout(0s, use_awaitable)));
  };
  BOOST_TEST(thrown_code([&] { run(call()); }) == error_code(error::timeout));
  BOOST_TEST(pool.poll() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_retry_and_a_hedge_leave_a_blocked_attempt_behind, blocked_pool) {
  // The first attempt goes to the blocked pool, and the second to one that answers.
  const auto pool_for = [this](const attempt_info& info) {
    return (info.number == 1 ? pool : io).get_executor();
  };
  // [attempt]
  const auto attempt = [&](const tickwheel::attempt_info& info) {
    return asio::co_spawn(pool_for(info), look_up(value), tickwheel::abandon_on_cancel());
  };
  // [/attempt]
  numbers times;
  const auto done = [&](const std::exception_ptr& /*failure*/, const answer& got) {
    times.push_back(got == value ? elapsed_ms() : -1);
  };
  async_hedge(ex, {.delay = 20ms}, attempt, done);
  async_retry(ex, {.initial = 5ms, .jitter = jitter_mode::none, .attempt_limit = 100ms}, attempt,
              done);
  run();
  CHECK_EACH(times, (numbers{20, 105}));
}

BOOST_FIXTURE_TEST_CASE(a_name_is_resolved, virtual_context) {
  bool results_are_right = false;
  tcp::resolver resolver(io);
  const auto resolve = [&](std::string host, std::string port) -> awaitable<void> {
    // [resolve]
    const auto peers = co_await resolver.async_resolve(
        host, port, tickwheel::abandon_on_cancel(tickwheel::timeout(2s, asio::use_awaitable)));
    // [/resolve]
    results_are_right = peers.begin()->endpoint().port() == 80;
  };
  asio::co_spawn(io, resolve("127.0.0.1", "80"), rethrow);
  io.run();
  BOOST_TEST(results_are_right);
}

BOOST_AUTO_TEST_CASE(a_result_and_a_cancellation_that_race_complete_the_handler_once) {
  blocked_pool rig;
  auto work = asio::make_work_guard(rig.pool);
  const std::jthread thread([&] { rig.pool.run(); });
  for (int round = 0; round < 500; ++round) {
    rig.start();
    if (round % 2 == 0) std::this_thread::yield();
    rig.signal.emit(asio::cancellation_type::terminal);
    rig.io.restart();
    rig.io.run();
  }
  work.reset();
  BOOST_TEST(rig.results.size() == 500U);
}

BOOST_AUTO_TEST_SUITE_END()
