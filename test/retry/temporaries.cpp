// GCC 12 destroys the fields of an aggregate twice, if it is a temporary in a statement with
// co_await. No public type may suffer from that.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/task_scheduler.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(temporaries_tests)

namespace {

awaitable<int> fetch() {
  co_await async_sleep(1ms, use_awaitable);
  co_return 200;
}

template <class T>
awaitable<void> take(T /*value*/) {
  co_await async_sleep(1ms, use_awaitable);
}

struct owners : virtual_context {
  /// Runs `body`, which must leave the budget with the owners that it had.
  template <class Body>
  void check(const Body& body) {
    const auto before = budget.use_count();
    run(body());
    BOOST_TEST(budget.use_count() == before);
  }

  std::shared_ptr<retry_budget> budget = std::make_shared<retry_budget>();
  std::vector<std::shared_ptr<retry_budget>> spares{9, budget};  // So that a fault is a count.
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_policy_may_be_written_in_place, owners) {
  const auto retry_if = [held = budget](const retry_failure&) { return held->allows_retry(); };
  const auto on_retry = [held = budget](const retry_failure&, nanoseconds) {};
  budget->record_failure();
  check([&]() -> awaitable<void> {
    co_await async_retry(ex, {.retry_if = retry_if, .on_retry = on_retry, .budget = budget}, fetch,
                         use_awaitable);
    co_await async_retry(ex, retry_policy{.budget = budget}, fetch, use_awaitable);
    co_await async_hedge(ex, {.retry_if = retry_if, .budget = budget}, fetch, use_awaitable);
  });
  BOOST_TEST(budget->tokens() == 99.3);
}

BOOST_FIXTURE_TEST_CASE(so_may_a_judged_attempt, owners) {
  const auto attempt = [held = budget] { return fetch(); };
  const auto judge = [held = budget](int status) { return status != 200; };
  check([&]() -> awaitable<void> {
    co_await async_retry(ex, {}, judged_attempt{attempt, judge}, use_awaitable);
  });
}

BOOST_FIXTURE_TEST_CASE(and_a_failure, owners) {
  const std::exception_ptr thrown = std::make_exception_ptr(budget);
  check([&]() -> awaitable<void> { co_await take(retry_failure{1, ok, thrown}); });
}

BOOST_FIXTURE_TEST_CASE(and_a_task_with_its_future, owners) {
  std::promise<std::shared_ptr<retry_budget>> promise;
  promise.set_value(budget);
  check([&]() -> awaitable<void> {
    co_await take(task_future<std::shared_ptr<retry_budget>>{task_handle(), promise.get_future()});
  });
}

BOOST_FIXTURE_TEST_CASE(a_field_is_used_as_what_it_holds, owners) {
  const auto before = budget.use_count();
  retry_policy first;
  BOOST_TEST((!first.budget && first.retry_if == nullptr));
  first.budget = budget;
  first.retry_if = [](const retry_failure& failure) { return failure.attempt < 2; };
  const hedge_policy copy{.retry_if = first.retry_if, .budget = first.budget};
  BOOST_TEST(budget.use_count() == before + 2);
  BOOST_TEST((copy.budget == budget && copy.retry_if(retry_failure{1, ok, nullptr}).retry));
  first = {};
  BOOST_TEST(budget.use_count() == before + 1);
}

BOOST_AUTO_TEST_SUITE_END()
