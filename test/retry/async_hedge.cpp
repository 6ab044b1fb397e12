#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_sleep.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(async_hedge_tests)

namespace {

const error_code refused = asio::error::connection_refused;

struct hedging : virtual_context {
  struct plan {
    milliseconds takes;
    error_code outcome;
  };

  /// Logs each attempt's start and end, and the handler's call.
  void begin(const std::vector<plan>& plans) {
    const auto attempt = [this, plans](const attempt_info& info) {
      const std::size_t n = info.number;
      record("start " + std::to_string(n));
      const plan own = plans.at(n - 1);
      return async_sleep(ex, own.takes, asio::deferred([this, own, n](error_code ec) {
                           record((ec ? "cancel " : "end ") + std::to_string(n));
                           return asio::deferred.values(ec ? ec : own.outcome, n);
                         }));
    };
    async_hedge(io, policy, attempt,
                asio::bind_cancellation_slot(signal.slot(), [this](error_code ec, std::size_t n) {
                  record("done " + std::to_string(n));
                  results.push_back(ec);
                }));
  }

  void hedge(const std::vector<plan>& plans) {
    begin(plans);
    run();
    BOOST_TEST(pending() == 0U);
  }

  void record(const std::string& what) { log += std::to_string(elapsed_ms()) + " " + what + "; "; }

  hedge_policy policy{.delay = 50ms, .max_attempts = 3};
  asio::cancellation_signal signal;
  std::string log;
  codes results;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(hedges, hedging)

BOOST_AUTO_TEST_CASE(a_quick_success_needs_no_second_attempt) {
  hedge({{10ms, ok}});
  BOOST_TEST(log == "0 start 1; 10 end 1; 10 done 1; ");
}

BOOST_AUTO_TEST_CASE(the_first_success_wins_and_the_others_end_before_the_handler) {
  hedge({{1h, ok}, {100ms, ok}, {1h, ok}});
  BOOST_TEST(
      log ==
      "0 start 1; 50 start 2; 100 start 3; 150 end 2; 150 cancel 1; 150 cancel 3; 150 done 2; ");
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE(a_failure_starts_the_next_at_once_and_the_last_is_reported) {
  hedge({{10ms, refused}, {200ms, asio::error::eof}, {5ms, refused}});
  BOOST_TEST(log ==
             "0 start 1; 10 end 1; 10 start 2; 60 start 3; 65 end 3; 210 end 2; 210 done 2; ");
  CHECK_EACH(results, codes{asio::error::eof});
}

BOOST_AUTO_TEST_CASE(a_failure_that_is_not_worth_retrying_ends_it) {
  policy.retry_if = [](const retry_failure& failure) { return failure.attempt != 2; };
  hedge({{1h, ok}, {10ms, refused}});
  BOOST_TEST(log == "0 start 1; 50 start 2; 60 end 2; 60 cancel 1; 60 done 2; ");
  CHECK_EACH(results, codes{refused});
}

BOOST_AUTO_TEST_CASE(a_servers_pause_holds_for_every_attempt) {
  policy.retry_if = [](const retry_failure& failure) {
    return failure.attempt == 2 ? retry_decision::after(1s) : true;
  };
  hedge({{80ms, refused}, {10ms, refused}, {1ms, ok}});
  BOOST_TEST(log ==
             "0 start 1; 50 start 2; 60 end 2; 80 end 1; 1060 start 3; 1061 end 3; 1061 done 3; ");
}

BOOST_AUTO_TEST_CASE(a_low_budget_allows_no_hedge) {
  policy.budget = std::make_shared<retry_budget>(2, 0.1);
  policy.budget->record_failure();
  hedge({{1s, ok}});
  BOOST_TEST(log == "0 start 1; 1000 end 1; 1000 done 1; ");
}

BOOST_AUTO_TEST_CASE(the_deadline_ends_them_all_and_with_no_time_left_none_starts) {
  policy.deadline = time_budget(io, 70ms);
  hedge({{1h, ok}, {1h, ok}});
  BOOST_TEST(log == "0 start 1; 50 start 2; 70 cancel 1; 70 cancel 2; 70 done 2; ");
  log.clear();
  begin({});
  BOOST_TEST(log.empty());
  run();
  BOOST_TEST(log == "70 done 0; ");
  CHECK_EACH(results, codes(2, error::timeout));
}

BOOST_AUTO_TEST_CASE(an_attempt_limit_of_zero_has_passed) {
  policy.attempt_limit = 0s;
  hedge({});
  BOOST_TEST(log == "0 done 0; ");
  CHECK_EACH(results, codes{error::timeout});
}

BOOST_AUTO_TEST_CASE(cancellation_reaches_every_attempt) {
  begin({{1h, ok}, {1h, ok}});
  pass(60ms);
  signal.emit(asio::cancellation_type::total);
  run();
  signal.emit(asio::cancellation_type::total);
  BOOST_TEST(log == "0 start 1; 50 start 2; 60 cancel 1; 60 cancel 2; 60 done 2; ");
  CHECK_EACH(results, codes{aborted});
}

BOOST_AUTO_TEST_CASE(an_attempt_function_that_throws_loses_no_handler) {
  begin({{1h, ok}});
  BOOST_CHECK_THROW(run(), std::out_of_range);
  run();
  CHECK_EACH(results, codes{aborted});
}

BOOST_AUTO_TEST_CASE(a_bad_policy_throws_at_the_call) {
  policy.max_attempts = 0;
  CHECK_THROWS_WITH(begin({}), std::invalid_argument, "hedge_policy::max_attempts is 0");
  policy = {.delay = -1s};
  CHECK_THROWS_WITH(begin({}), std::invalid_argument, "hedge_policy::delay is -1 s");
}

BOOST_AUTO_TEST_CASE(shutdown_destroys_the_handler) {
  const auto witness = std::make_shared<int>();
  {
    virtual_context doomed;
    const auto hang = []() -> awaitable<void> { co_await async_sleep(1h, use_awaitable); };
    async_hedge(doomed.io, policy, hang, [witness](const std::exception_ptr&) { *witness = 1; });
    doomed.pass(60ms);
  }
  BOOST_TEST((witness.use_count() == 1 && *witness == 0));
}

BOOST_FIXTURE_TEST_CASE(the_deadline_cuts_short_a_losers_goodbye, virtual_context) {
  const auto attempt = [](attempt_info info) -> awaitable<void> {
    const milliseconds takes = info.number == 1 ? 1h : 10ms;
    const auto [ec] = co_await async_sleep(takes, asio::as_tuple(use_awaitable));
    if (!ec) co_return;
    co_await asio::this_coro::reset_cancellation_state();
    co_await async_sleep(1h, use_awaitable);
  };
  numbers times;
  async_hedge(
      io, {.delay = 10ms, .deadline = start + 200ms}, attempt,
      [&](const std::exception_ptr& failure) { times.push_back(failure ? -1 : elapsed_ms()); });
  run();
  CHECK_EACH(times, numbers{200});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
