// The recipes of the manual.

#include "../examples/recipes/batcher.hpp"
#include "../examples/recipes/bulkhead.hpp"
#include "../examples/recipes/circuit_breaker.hpp"
#include "../examples/recipes/debouncer.hpp"
#include "../examples/recipes/rate_limiter.hpp"

#include <tickwheel/async_sleep.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(recipes_tests)

namespace {

struct cooking : virtual_context {
  /// Runs `coroutine` on a strand of its own, and logs when and how it ends.
  template <class Result>
  void spawn(const std::string& name, awaitable<Result> coroutine) {
    asio::co_spawn(asio::make_strand(io), std::move(coroutine),
                   [this, name](const std::exception_ptr& failure, const auto&... result) {
                     const error_code ec = thrown_code(failure);
                     const std::string how = ec == error::timeout ? " timed out" : " failed";
                     note(name + (ec ? how : (std::string() + ... + result)));
                   });
    poll();
  }

  void note(const std::string& what) { log.push_back(std::to_string(elapsed_ms()) + " " + what); }

  static awaitable<std::string> work(milliseconds time, error_code outcome = {}) {
    co_await async_sleep(time, use_awaitable);
    if (outcome) throw sys::system_error(outcome);
    co_return " done";
  }

  auto note_batch() {
    return [this](const strings& items) {
      std::string all;
      for (const std::string& item : items) all += item;
      note(all);
    };
  }

  strings log;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(recipes, cooking)

BOOST_AUTO_TEST_CASE(the_rate_limiter_keeps_every_window_within_its_limit) {
  example::rate_limiter limiter(ex, 2, 1s);
  spawn("a", limiter.acquire());
  pass(600ms);
  for (const char* name : {"b", "c", "d", "e"}) spawn(name, limiter.acquire());
  run();
  CHECK_EACH(log, (strings{"0 a", "600 b", "1000 c", "1600 d", "2000 e"}));
}

BOOST_AUTO_TEST_CASE(a_caller_who_gives_up_or_is_refused_uses_no_turn) {
  example::rate_limiter limiter(ex, 1, 1s);
  BOOST_TEST(limiter.try_acquire());
  spawn("impatient", timeout(300ms, limiter.acquire()));
  spawn("patient", limiter.acquire());
  BOOST_TEST(!limiter.try_acquire());
  run();
  CHECK_EACH(log, (strings{"300 impatient timed out", "1000 patient"}));
}

BOOST_AUTO_TEST_CASE(the_breaker_opens_only_after_failures_in_a_row) {
  example::circuit_breaker breaker(ex, 2, 10s);
  breaker.failed();
  breaker.succeeded();
  breaker.failed();
  BOOST_TEST(breaker.allow());
  breaker.failed();
  BOOST_TEST(!breaker.allow());
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(an_open_breaker_allows_one_trial_after_each_pause) {
  example::circuit_breaker breaker(ex, 1, 10s);
  breaker.failed();
  numbers allowed;
  while (elapsed_ms() < 34'000) {
    advance(1s);
    if (breaker.allow()) allowed.push_back(elapsed_ms() / 1000);
    // The first trial fails after two seconds, the second never reports, and the third succeeds.
    if (elapsed_ms() == 12'000) breaker.failed();
    if (elapsed_ms() == 32'000) breaker.succeeded();
  }
  CHECK_EACH(allowed, (numbers{10, 22, 32, 33, 34}));
}

BOOST_AUTO_TEST_CASE(the_bulkhead_queues_calls_and_turns_away_those_that_wait_too_long) {
  example::bulkhead guard(ex, 2, 500ms);
  spawn("a", guard.run(work(400ms)));
  for (const char* name : {"b", "c", "d"}) spawn(name, guard.run(work(1s)));
  run();
  CHECK_EACH(log, (strings{"400 a done", "500 d timed out", "1000 b done", "1400 c done"}));
}

BOOST_AUTO_TEST_CASE(a_call_that_fails_or_is_cancelled_gives_its_place_back) {
  example::bulkhead guard(ex, 1, 1h);
  spawn("a", guard.run(work(100ms, asio::error::connection_reset)));
  spawn("b", timeout(300ms, guard.run(work(1min))));
  spawn("c", guard.run(work(100ms)));
  run();
  CHECK_EACH(log, (strings{"100 a failed", "300 b timed out", "400 c done"}));
}

BOOST_AUTO_TEST_CASE(a_call_may_outlive_its_bulkhead) {
  auto guard = std::make_unique<example::bulkhead>(ex, 1, 1h);
  spawn("finishes", guard->run(work(1s)));
  spawn("is destroyed with the context", guard->run(work(1h)));
  guard.reset();
  run_virtual_for(io, 2s);
  CHECK_EACH(log, strings{"1000 finishes done"});
}

BOOST_AUTO_TEST_CASE(the_batcher_sends_when_full_or_when_the_oldest_has_waited) {
  example::batcher<std::string> batches(ex, 3, 100ms, note_batch());
  for (const char* item : {"a", "b", "c", "d", "e"}) {
    batches.add(item);
    pass(40ms);
  }
  run();
  batches.add("f");
  batches.flush();
  batches.flush();
  run();
  CHECK_EACH(log, (strings{"80 abc", "220 de", "220 f"}));
}

BOOST_AUTO_TEST_CASE(a_timer_that_was_due_does_not_cut_the_next_batch_short) {
  example::batcher<std::string> batches(ex, 2, 100ms, note_batch());
  batches.add("a");
  wheel.advance(100ms);
  batches.add("b");
  batches.add("c");
  run();
  CHECK_EACH(log, (strings{"100 ab", "200 c"}));
}

BOOST_AUTO_TEST_CASE(the_debouncer_acts_once_after_each_burst) {
  auto saver = std::make_unique<example::debouncer>(ex, 100ms, [&] { note("saved"); });
  for (const milliseconds gap : {99ms, 99ms, 500ms, 500ms, 50ms}) {
    saver->trigger();
    pass(gap);
  }
  saver.reset();
  run();
  CHECK_EACH(log, (strings{"298 saved", "798 saved"}));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
