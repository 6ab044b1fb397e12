// What people write in place of a token or a duration does the evident thing.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(limit_arguments_tests)

namespace {

struct ticket {
  explicit ticket(int given) : number(given) {}

  int number;
};

awaitable<ticket> queue_for_ticket() {
  co_await async_sleep(1s, use_awaitable);
  co_return ticket(7);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_result_needs_no_default_constructor, virtual_context) {
  int number = 0;
  const auto body = [&]() -> awaitable<void> {
    const ticket got = co_await timeout(2s, queue_for_ticket());
    number = got.number;
    co_await timeout(250ms, queue_for_ticket());
  };
  BOOST_TEST(thrown_code([&] { run(body()); }) == error_code(error::timeout));
  BOOST_TEST(number == 7);
  BOOST_TEST(elapsed_ms() == 1250);
}

BOOST_FIXTURE_TEST_CASE(a_function_that_returns_a_coroutine_is_called, virtual_context) {
  int number = 0;
  const auto body = [&]() -> awaitable<void> {
    const ticket got = co_await timeout(2s, queue_for_ticket);
    number = got.number;
    co_await deadline(start + 1250ms, queue_for_ticket);
  };
  BOOST_TEST(thrown_code([&] { run(body()); }) == error_code(error::timeout));
  BOOST_TEST(number == 7);
  BOOST_TEST(elapsed_ms() == 1250);
}

BOOST_FIXTURE_TEST_CASE(a_lambdas_captures_last_as_long_as_its_coroutine, virtual_context) {
  const auto value = std::make_shared<int>();
  std::int64_t owners = 0;
  awaitable<void> limited = timeout(2s, [value, &owners]() -> awaitable<void> {
    co_await async_sleep(1s, use_awaitable);
    owners = value.use_count();
  });
  run(std::move(limited));
  BOOST_TEST(owners == 2);
  BOOST_TEST(value.use_count() == 1);
}

BOOST_FIXTURE_TEST_CASE(a_deferred_operation_is_limited, virtual_context) {
  auto sockets = socket_pair(ex);
  std::array<char, 4> data{};
  std::size_t got = 0;
  sockets.second.send(asio::buffer("ab", 2));
  const auto body = [&]() -> awaitable<void> {
    got = co_await timeout(1s, sockets.first.async_read_some(asio::buffer(data), asio::deferred));
    co_await timeout(1s, sockets.first.async_read_some(asio::buffer(data), asio::deferred));
  };
  BOOST_TEST(thrown_code([&] { run(body()); }) == error_code(error::timeout));
  BOOST_TEST(got == 2U);
  BOOST_TEST(elapsed_ms() == 1000);

  codes results;
  deadline(io, start + 3s, async_sleep(ex, 1h, asio::deferred))(note(results));
  run();
  CHECK_EACH(results, codes{error::timeout});
  BOOST_TEST(elapsed_ms() == 3000);
}

BOOST_FIXTURE_TEST_CASE(a_deferred_function_and_a_generic_lambda_are_tokens, virtual_context) {
  codes results;
  const auto pass_on = [](error_code ec) { return asio::deferred.values(ec); };
  async_sleep(ex, 1h, timeout(1s, asio::deferred(pass_on)))(note(results));
  async_sleep(ex, 1h, timeout(1s, [&](auto... ec) { results.push_back(ec...); }));
  run();
  CHECK_EACH(results, codes(2, error::timeout));
}

BOOST_FIXTURE_TEST_CASE(a_budget_gives_what_is_left_of_it, virtual_context) {
  const time_budget budget(io, 3s);
  const auto body = [&]() -> awaitable<void> {
    co_await async_sleep(2s, timeout(budget, use_awaitable));
    co_await async_sleep(2s, timeout(budget, use_awaitable));
  };
  BOOST_TEST(thrown_code([&] { run(body()); }) == error_code(error::timeout));
  BOOST_TEST(elapsed_ms() == 3000);
}

BOOST_AUTO_TEST_SUITE_END()
