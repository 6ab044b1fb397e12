#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

#include <memory_resource>

BOOST_AUTO_TEST_SUITE(async_retry_tests)

namespace {

const error_code refused = asio::error::connection_refused;

struct retrying : virtual_context {
  /// Attempt `n` takes `takes[n]` and ends with `outcomes[n]`; the last of each repeats.
  auto attempt() {
    return [this] {
      const std::size_t n = starts.size();
      starts.push_back(elapsed_ms());
      const error_code outcome = outcomes[std::min(n, outcomes.size() - 1)];
      return async_sleep(ex, takes[std::min(n, takes.size() - 1)],
                         asio::deferred([=](error_code ec) {
                           return asio::deferred.values(ec ? ec : outcome, n + 1);
                         }));
    };
  }

  void begin() {
    async_retry(io, policy, attempt(),
                asio::bind_cancellation_slot(signal.slot(), [this](error_code ec, std::size_t n) {
                  results.push_back(ec);
                  reported = n;
                }));
  }

  void retry() {
    begin();
    run();
  }

  retry_policy policy{.initial = 100ms, .jitter = jitter_mode::none, .max_attempts = 4};
  codes outcomes{refused};
  std::vector<milliseconds> takes{0ms};
  asio::cancellation_signal signal;
  numbers starts;
  codes results;
  std::size_t reported = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(retries, retrying)

BOOST_AUTO_TEST_CASE(ends_with_the_first_success) {
  outcomes = {refused, refused, ok};
  numbers logged;
  policy.on_retry = [&](const retry_failure& failure, nanoseconds delay) {
    BOOST_TEST(failure.error == refused);
    logged.insert(logged.end(), {static_cast<std::int64_t>(failure.attempt), delay / 1ms});
  };
  retry();
  CHECK_EACH(starts, (numbers{0, 100, 300}));
  CHECK_EACH(logged, (numbers{1, 100, 2, 200}));
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(reported == 3U);
}

BOOST_AUTO_TEST_CASE(ends_with_the_last_failure_and_no_last_delay) {
  outcomes = {refused, refused, refused, asio::error::host_unreachable};
  retry();
  CHECK_EACH(results, codes{asio::error::host_unreachable});
  BOOST_TEST(elapsed_ms() == 700);
}

BOOST_AUTO_TEST_CASE(a_slow_attempt_is_cut_short_and_retried) {
  policy.attempt_limit = 1s;
  takes = {1h, 1h, 5ms};
  outcomes = {ok};
  retry();
  CHECK_EACH(starts, (numbers{0, 1100, 2300}));
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE(the_total_limit_reports_the_attempt_that_it_cut_short) {
  policy.total_limit = 1s;
  takes = {0ms, 1h};
  retry();
  BOOST_TEST(elapsed_ms() == 1000);
  BOOST_TEST(reported == 2U);
  CHECK_EACH(results, codes{error::timeout});
}

BOOST_AUTO_TEST_CASE(a_limit_of_zero_or_less_has_passed) {
  const auto budget = std::make_shared<retry_budget>(10);
  for (const nanoseconds left : {0ns, -1ns, nanoseconds::min()}) {
    async_retry(io, {.total_limit = left, .budget = budget}, attempt(), note(results));
    async_retry(io, {.attempt_limit = left, .budget = budget}, attempt(), note(results));
  }
  BOOST_TEST(results.empty());
  run();
  CHECK_EACH(results, codes(6, error::timeout));
  BOOST_TEST(starts.empty());
  BOOST_TEST(elapsed_ms() == 0);
  BOOST_TEST(budget->tokens() == 10.0);
}

BOOST_AUTO_TEST_CASE(the_first_attempt_function_may_cancel) {
  const auto cancel_then_start = [this, inner = attempt()] {
    signal.emit(asio::cancellation_type::terminal);
    return inner();
  };
  takes = {1h};
  async_retry(io, policy, cancel_then_start,
              asio::bind_cancellation_slot(signal.slot(), note(results)));
  run();
  CHECK_EACH(results, codes{aborted});
  BOOST_TEST(elapsed_ms() == 0);
}

BOOST_AUTO_TEST_CASE(a_delay_past_the_total_limit_is_not_waited_out) {
  policy.total_limit = 250ms;
  retry();
  CHECK_EACH(results, codes{refused});
  BOOST_TEST(elapsed_ms() == 100);
}

BOOST_AUTO_TEST_CASE(the_predicate_gives_up_or_sets_the_delay) {
  outcomes = {asio::error::try_again, refused, asio::error::access_denied};
  policy.retry_if = [](const retry_failure& failure) -> retry_decision {
    if (failure.error == asio::error::try_again) return retry_decision::after(1min);
    return failure.error == refused;
  };
  retry();
  CHECK_EACH(starts, (numbers{0, 60'000, 60'200}));
  CHECK_EACH(results, codes{asio::error::access_denied});
}

BOOST_AUTO_TEST_CASE(a_shared_budget_stops_a_storm) {
  policy.budget = std::make_shared<retry_budget>(10, 0.1);
  for (int i = 0; i < 100; ++i) async_retry(io, policy, attempt(), note(results));
  run();
  CHECK_EACH(results, codes(100, refused));
  BOOST_TEST(starts.size() == 104U);
}

BOOST_AUTO_TEST_CASE(no_attempt_starts_after_cancellation) {
  // During the attempt, during the delay, and as the delay ends.
  for (const milliseconds when : {5ms, 50ms, 110ms}) {
    retrying each;
    each.takes = {10ms};
    each.begin();
    each.pass(when - 1ms);
    each.wheel.advance(1ms);
    each.signal.emit(asio::cancellation_type::terminal);
    each.run();
    CHECK_EACH(each.results, codes{aborted});
    CHECK_EACH(each.starts, numbers{0});
    BOOST_TEST(each.elapsed_ms() == when.count());
  }
}

BOOST_AUTO_TEST_CASE(instant_failures_grow_no_stack_and_starve_no_io) {
  policy = {.initial = 0s, .max_attempts = 20'000};
  auto sockets = socket_pair(ex);
  std::size_t attempts = 0;
  std::size_t served_at = 0;
  sockets.first.async_wait(tcp::socket::wait_read, [&](error_code) { served_at = attempts; });
  const auto fail_inline = [&] {
    if (++attempts == 10) sockets.second.send(asio::buffer("x", 1));
    return asio::deferred.values(refused);
  };
  async_retry(io, policy, fail_inline, note(results));
  BOOST_TEST(results.empty());
  run();
  BOOST_TEST(attempts == 20'000U);
  BOOST_CHECK(served_at >= 10 && served_at < 1000);
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_retried_when_it_throws) {
  const auto body = [&]() -> awaitable<void> {
    const auto flaky = [count = 0]() mutable -> awaitable<std::string> {
      co_await async_sleep(1ms, use_awaitable);
      if (++count < 3) throw std::runtime_error("not yet");
      co_return "done";
    };
    const std::string value = co_await async_retry(ex, policy, flaky, use_awaitable);
    BOOST_TEST(value == "done");
    const auto hang = []() -> awaitable<void> { co_await async_sleep(1h, use_awaitable); };
    const auto [failure] =
        co_await async_retry(ex, policy, hang, timeout(1s, asio::as_tuple(use_awaitable)));
    results.push_back(thrown_code(failure));
  };
  run(body());
  CHECK_EACH(results, codes{error::timeout});
  BOOST_TEST(elapsed_ms() == 1303);
}

BOOST_AUTO_TEST_CASE(a_deadline_is_not_overrun_and_with_no_time_left_nothing_starts) {
  policy.deadline = time_budget(io, 300ms);
  retry();
  CHECK_EACH(starts, (numbers{0, 100}));
  BOOST_TEST(elapsed_ms() == 100);
  for (const nanoseconds left : {0ns, -1ns}) {
    policy.deadline = wheel.now() + left;
    retry();
  }
  BOOST_TEST(starts.size() == 2U);
  CHECK_EACH(results, (codes{refused, error::timeout, error::timeout}));
}

BOOST_AUTO_TEST_CASE(an_attempt_is_told_its_number_and_budget_and_its_result_is_judged) {
  policy = {.max_attempts = 3, .attempt_limit = 1s, .deadline = start + 4500ms};
  const auto get = [&](attempt_info info) -> awaitable<int> {
    starts.push_back(info.budget.remaining() / 1ms);
    co_return 500 + static_cast<int>(info.number);
  };
  const auto judge = [](int status) { return status >= 500 ? retry_decision::after(2s) : false; };
  async_retry(io, policy, judged_attempt{get, judge}, [&](const std::exception_ptr& e, int status) {
    rethrow(e);
    starts.push_back(status);
  });
  run();
  CHECK_EACH(starts, (numbers{1000, 1000, 500, 503}));
}

BOOST_AUTO_TEST_CASE(the_predicate_sees_the_code_of_a_standard_exception) {
  const auto refuse = []() -> awaitable<void> {
    throw std::system_error(std::make_error_code(std::errc::connection_refused));
    co_return;
  };
  policy.retry_if = [](const retry_failure& failure) {
    BOOST_CHECK(failure.error == sys::errc::connection_refused);
    throw std::runtime_error("predicate");
    return true;
  };
  async_retry(io, policy, refuse, rethrow);
  CHECK_THROWS_WITH(run(), std::runtime_error, "predicate");
}

BOOST_AUTO_TEST_CASE(an_exception_that_the_handler_cannot_carry_leaves_run_as_well) {
  policy.on_retry = [](const retry_failure&, nanoseconds) { throw std::runtime_error("on_retry"); };
  CHECK_THROWS_WITH(retry(), std::runtime_error, "on_retry");
  const auto once_only = [first = attempt(), calls = 0]() mutable {
    if (++calls == 2) throw std::runtime_error("second call");
    return first();
  };
  async_retry(io, {}, once_only, note(results));
  CHECK_THROWS_WITH(run(), std::runtime_error, "second call");
  const auto throws_on_launch = [](const attempt_info& info) {
    return asio::deferred.values(refused) | asio::deferred([info](error_code ec) {
             if (info.number == 2) throw std::runtime_error("second launch");
             return asio::deferred.values(ec);
           });
  };
  async_retry(io, {}, throws_on_launch, note(results));
  CHECK_THROWS_WITH(run(), std::runtime_error, "second launch");
  CHECK_EACH(results, codes(3, refused));
}

BOOST_AUTO_TEST_CASE(a_bad_policy_throws_at_the_call) {
  policy.multiplier = 0;
  CHECK_THROWS_WITH(begin(), std::invalid_argument, "multiplier");
}

BOOST_FIXTURE_TEST_CASE(the_attempts_destructor_may_cancel, virtual_context) {
  asio::cancellation_signal signal;
  const auto cancel = [&](void* /*none*/) { signal.emit(asio::cancellation_type::terminal); };
  codes results;
  async_retry(
      io, {},
      [this, session = std::shared_ptr<void>(nullptr, cancel)] {
        return async_sleep(ex, 1ms, asio::deferred);
      },
      asio::bind_cancellation_slot(signal.slot(), note(results)));
  run();
  CHECK_EACH(results, codes{ok});
}

BOOST_FIXTURE_TEST_CASE(repeats_do_not_hold_back_a_coroutine_that_has_ended, virtual_context) {
  const auto hang = []() -> awaitable<void> { co_await async_sleep(1h, use_awaitable); };
  bool done = false;
  async_retry(io, {.max_attempts = 1, .attempt_limit = 1s}, hang,
              asio::bind_allocator(std::pmr::polymorphic_allocator<>(),
                                   [&](const std::exception_ptr&) { done = true; }));
  // Each pass takes longer than the longest pause between two repeats.
  int passes = 0;
  const std::function<void()> slow_pass = [&] {
    wheel.advance(2s);
    if (!done && ++passes < 100) asio::post(io, slow_pass);
  };
  asio::post(io, slow_pass);
  run();
  BOOST_TEST(passes < 30);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
