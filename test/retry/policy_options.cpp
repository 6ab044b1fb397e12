// What a service with a connection pool, a shared budget and a server that pushes back needs.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(policy_options_tests)

namespace {

/// Keeps its pooled connection until it is destroyed.
struct response {
  int status = 0;
  std::shared_ptr<int> connection;
};

constexpr int refuses = -1;
constexpr int overloaded = 503;
constexpr int come_back_later = 429;
constexpr int send_no_more = 410;

retry_decision judge(const response& answer) {
  if (answer.status == come_back_later) return retry_decision::after(1s);
  if (answer.status == send_no_more) return retry_decision::no_more();
  return answer.status == overloaded;
}

struct service : virtual_context {
  struct answer {
    milliseconds takes;
    int status;
  };

  [[nodiscard]] std::int64_t connections_in_use() const { return pool.use_count() - 1; }

  /// Attempt `n` gets `answers[n]`; the last repeats.
  awaitable<response> request(std::size_t number) {
    while (connections_in_use() == pool_size) co_await async_sleep(10ms, use_awaitable);
    const answer own = answers.at(std::min(number, answers.size()) - 1);
    response result{own.status, pool};
    sent.push_back(elapsed_ms());
    co_await async_sleep(own.takes, use_awaitable);
    if (own.status == refuses) throw sys::system_error(asio::error::connection_refused);
    co_return result;
  }

  auto attempt() {
    return judged_attempt{[this](const attempt_info& info) { return request(info.number); }, judge};
  }

  auto handler() {
    return asio::bind_cancellation_slot(
        signal.slot(), [this](const std::exception_ptr& thrown, const response& result) {
          results.push_back(thrown_code(thrown));
          ended.insert(ended.end(), {elapsed_ms(), result.status});
        });
  }

  void retry() { async_retry(io, retries, attempt(), handler()); }
  void hedge() { async_hedge(io, hedges, attempt(), handler()); }

  /// Is cancelled, and then takes `goodbye` over its clean-up.
  awaitable<void> tidy_up(milliseconds goodbye, bool resets) {
    co_await asio::this_coro::throw_if_cancelled(false);
    co_await async_sleep(1h, asio::as_tuple(use_awaitable));
    if (resets) co_await asio::this_coro::reset_cancellation_state();
    const auto [ec] = co_await async_sleep(goodbye, asio::as_tuple(use_awaitable));
    ended.push_back(ec ? -elapsed_ms() : elapsed_ms());
  }

  retry_policy retries{.initial = 100ms, .jitter = jitter_mode::none, .max_attempts = 3};
  hedge_policy hedges{.delay = 50ms, .max_attempts = 3};
  std::vector<answer> answers;
  std::shared_ptr<int> pool = std::make_shared<int>();
  std::int64_t pool_size = 1000;
  asio::cancellation_signal signal;
  numbers sent;
  numbers ended;  // When, and with which status.
  codes results;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(discarding, service)

BOOST_AUTO_TEST_CASE(a_reply_that_is_kept_lasts_until_the_next_attempt_starts) {
  pool_size = 1;
  answers = {{5ms, overloaded}, {5ms, 200}};
  retries.discard_rejected = false;
  retry();
  pass(104ms);
  BOOST_TEST(connections_in_use() == 1);
  run_virtual_for(io, 1s);
  CHECK_EACH(ended, (numbers{120, 200}));
}

BOOST_AUTO_TEST_CASE(so_does_an_exception_that_holds_a_connection) {
  const auto throws_once = [this](attempt_info info) -> awaitable<response> {
    response reply = co_await request(info.number);
    if (info.number == 1) std::rethrow_exception(std::make_exception_ptr(std::move(reply)));
    co_return reply;
  };
  pool_size = 1;
  answers = {{5ms, overloaded}, {5ms, 200}};
  async_retry(io, retries, throws_once, handler());
  run_virtual_for(io, 1s);
  CHECK_EACH(ended, (numbers{120, 200}));
}

BOOST_AUTO_TEST_CASE(a_retry_frees_the_connection_before_its_pause) {
  pool_size = 1;
  answers = {{5ms, overloaded}, {5ms, 200}};
  retry();
  pass(5ms);
  BOOST_TEST(connections_in_use() == 0);
  run();
  CHECK_EACH(sent, (numbers{0, 105}));
  CHECK_EACH(ended, (numbers{110, 200}));
}

BOOST_AUTO_TEST_CASE(a_hedge_frees_it_before_the_next_attempt) {
  pool_size = 1;
  answers = {{5ms, overloaded}, {5ms, 200}};
  hedge();
  run();
  CHECK_EACH(sent, (numbers{0, 5}));
  CHECK_EACH(ended, (numbers{10, 200}));
}

BOOST_AUTO_TEST_CASE(and_for_a_last_attempt_that_is_already_waiting_for_it) {
  pool_size = 1;
  answers = {{75ms, overloaded}, {5ms, 200}};
  hedges = {.delay = 50ms};
  hedge();
  run_virtual_for(io, 1s);
  CHECK_EACH(sent, (numbers{0, 80}));
  CHECK_EACH(ended, (numbers{85, 200}));
}

BOOST_AUTO_TEST_CASE(the_last_attempts_reply_reaches_the_caller) {
  answers = {{5ms, overloaded}};
  retry();
  hedge();
  run();
  CHECK_EACH(ended, (numbers{15, overloaded, 315, overloaded}));
  CHECK_EACH(results, codes(2, ok));
}

BOOST_AUTO_TEST_CASE(a_discarded_reply_is_never_reported_as_a_success) {
  answers = {{5ms, overloaded}, {1h, 200}};
  retries.total_limit = 1s;
  retry();  // The limit cuts the second attempt short.
  run();
  retry();  // The limit passes during a stall in the pause.
  pass(10ms);
  advance(1s);
  retry();
  pass(10ms);
  signal.emit(asio::cancellation_type::terminal);
  run();
  CHECK_EACH(ended, (numbers{1000, 0, 2010, 0, 2020, 0}));
  CHECK_EACH(results, (codes{error::timeout, error::timeout, aborted}));
}

BOOST_AUTO_TEST_CASE(a_real_failure_keeps_its_error_if_time_runs_out_in_the_pause) {
  answers = {{5ms, refuses}};
  retries.total_limit = 1s;
  retry();
  pass(10ms);
  advance(1s);
  CHECK_EACH(results, codes{asio::error::connection_refused});
}

BOOST_AUTO_TEST_CASE(results_that_cannot_be_made_up_are_retried_hedged_and_let_go) {
  const auto fails_once = [this](const attempt_info& info) {
    return async_sleep(ex, 5ms, asio::deferred([this, info](error_code ec) {
                         sent.push_back(connections_in_use());
                         if (!ec && info.number == 1) ec = asio::error::eof;
                         return asio::deferred.values(ec, pool, std::ref(pool_size));
                       }));
  };
  auto done = asio::bind_cancellation_slot(signal.slot(), note(results));
  async_retry(io, retries, fails_once, done);
  run();
  async_hedge(io, hedges, fails_once, done);
  run();
  CHECK_EACH(sent, numbers(4, 0));
  async_retry(io, retries, fails_once, done);
  pass(10ms);
  signal.emit(asio::cancellation_type::terminal);
  run();
  async_hedge(io, hedges, fails_once, done);
  signal.emit(asio::cancellation_type::terminal);
  run();
  CHECK_EACH(results, (codes{ok, ok, aborted, aborted}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(budgets, service)

BOOST_AUTO_TEST_CASE(charged_hedges_stay_near_the_budgets_ratio) {
  const auto sent_for_200_calls = [](bool charged) {
    service slow;
    slow.answers = {{400ms, 200}};
    slow.hedges.budget = std::make_shared<retry_budget>(10, 0.1);
    if (!charged) slow.hedges.charge_hedges = false;
    for (int i = 0; i < 200; ++i) {
      slow.hedge();
      slow.run();
    }
    CHECK_EACH(slow.results, codes(200, ok));
    return slow.sent.size();
  };
  BOOST_TEST(sent_for_200_calls(false) == 600U);
  // Five from the half of the budget that may be spent, and one for every ten successes begun.
  BOOST_TEST(sent_for_200_calls(true) == 225U);
}

BOOST_AUTO_TEST_CASE(an_attempt_that_follows_a_failure_is_charged_once) {
  answers = {{1h, 200}, {5ms, overloaded}, {5ms, 200}};
  hedges.budget = std::make_shared<retry_budget>(10, 0.5);
  hedge();
  run();
  CHECK_EACH(sent, (numbers{0, 50, 55}));
  BOOST_TEST(hedges.budget->tokens() == 8.5);
}

BOOST_AUTO_TEST_CASE(a_budget_that_empties_during_a_hedges_pause_stops_the_next_attempt) {
  answers = {{5ms, come_back_later}, {5ms, 200}};
  for (const bool discards : {false, true}) {
    hedges.budget = std::make_shared<retry_budget>(4, 0.1);
    hedges.discard_rejected = discards;
    hedge();
    pass(10ms);
    hedges.budget->record_failure();
    run();
  }
  CHECK_EACH(sent, (numbers{0, 1005}));
  CHECK_EACH(ended, (numbers{1005, come_back_later, 2010, 0}));
  CHECK_EACH(results, (codes{ok, asio::error::try_again}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(no_more, service)

BOOST_AUTO_TEST_CASE(it_is_not_a_delay) {
  BOOST_TEST(!retry_decision::no_more().delay.has_value());
}

BOOST_AUTO_TEST_CASE(a_running_attempt_may_still_win) {
  answers = {{200ms, 200}, {10ms, refuses}};
  hedges.retry_if = [](const retry_failure&) { return retry_decision::no_more(); };
  hedge();
  run();
  CHECK_EACH(sent, (numbers{0, 50}));
  CHECK_EACH(ended, (numbers{200, 200}));
}

BOOST_AUTO_TEST_CASE(its_failure_starts_nothing_and_ends_the_hedge) {
  answers = {{200ms, overloaded}, {10ms, send_no_more}};
  hedge();
  run();
  CHECK_EACH(sent, (numbers{0, 50}));
  CHECK_EACH(ended, (numbers{200, overloaded}));
}

BOOST_AUTO_TEST_CASE(a_retry_ends_with_that_reply_and_counts_it_as_a_failure) {
  answers = {{10ms, send_no_more}};
  retries.budget = std::make_shared<retry_budget>(10, 0.1);
  retry();
  run();
  CHECK_EACH(ended, (numbers{10, send_no_more}));
  BOOST_TEST(retries.budget->tokens() == 9.0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(grace, service)

BOOST_AUTO_TEST_CASE(an_attempt_has_that_long_to_clean_up) {
  const auto outcome = [](std::optional<clamped_duration> grace, milliseconds takes, bool resets) {
    service c;
    async_retry(
        c.io, {.max_attempts = 1, .attempt_limit = 1s, .grace = grace},
        [&] { return c.tidy_up(takes, resets); }, asio::detached);
    c.run();
    return c.ended.at(0);
  };
  BOOST_TEST(outcome(std::nullopt, 20ms, false) == -1001);
  BOOST_TEST(outcome(2s, 20ms, false) == 1020);
  BOOST_TEST(outcome(2s, 1min, false) == -3000);
  BOOST_TEST(outcome(2s, 1min, true) == -3000);
  BOOST_TEST(outcome(0s, 1min, true) == -1001);
  BOOST_TEST(outcome(std::chrono::hours::max(), 1min, false) == 61'000);
}

BOOST_AUTO_TEST_CASE(so_has_a_hedges_loser) {
  const auto second_wins = [this](attempt_info info) -> awaitable<void> {
    if (info.number == 1) co_await tidy_up(1min, false);
  };
  hedges.grace = 2s;
  async_hedge(io, hedges, second_wins, asio::detached);
  run();
  CHECK_EACH(ended, numbers{-2050});
}

BOOST_AUTO_TEST_CASE(a_win_does_not_cut_short_an_attempt_that_is_cleaning_up_after_its_limit) {
  const auto second_wins = [this](attempt_info info) -> awaitable<void> {
    if (info.number == 1) co_return co_await tidy_up(1min, true);
    co_await async_sleep(75ms, use_awaitable);
  };
  async_hedge(io, {.delay = 50ms, .attempt_limit = 100ms}, second_wins, asio::detached);
  run();
  CHECK_EACH(ended, numbers{60'100});
}

BOOST_AUTO_TEST_CASE(a_negative_one_is_refused) {
  retries.grace = hedges.grace = -1s;
  CHECK_THROWS_WITH(retry(), std::invalid_argument, "retry_policy::grace is -1 s");
  CHECK_THROWS_WITH(hedge(), std::invalid_argument, "hedge_policy::grace is -1 s");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
