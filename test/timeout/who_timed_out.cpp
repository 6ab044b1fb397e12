// A timeout names the limit that caused it.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(who_timed_out_tests)

namespace {

awaitable<void> hang() { co_await async_sleep(1h, use_awaitable); }

constexpr int inner_line = __LINE__ + 1;
awaitable<void> inner(milliseconds limit) { co_await timeout(limit, hang()); }

constexpr int outer_line = __LINE__ + 1;
awaitable<void> outer(milliseconds a, milliseconds b) { co_await timeout(a, inner(b)); }

std::string set_at(const std::string& limit, int line) {
  return limit + ", set at " __FILE__ ":" + std::to_string(line);
}

struct reporting : virtual_context {
  /// A handler that notes the code, and what the exception says before that code's message.
  auto report() {
    return [this](const std::exception_ptr& thrown) {
      try {
        rethrow(thrown);
      } catch (const sys::system_error& failure) {
        const std::string text = failure.what();
        said.push_back(text.substr(0, text.find(": " + failure.code().message())));
        results.push_back(failure.code());
      }
    };
  }

  strings said;
  codes results;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(of_nested_limits_the_one_that_fired_is_named, reporting) {
  asio::co_spawn(io, outer(10ms, 20ms), report());
  run();
  asio::co_spawn(io, outer(2s, 1500ms), report());
  run();
  CHECK_EACH(said,
             (strings{set_at("limit of 10 ms", outer_line), set_at("limit of 1.5 s", inner_line)}));
  CHECK_EACH(results, codes(2, error::timeout));
  BOOST_CHECK(results[0] == sys::errc::timed_out);
}

BOOST_FIXTURE_TEST_CASE(every_overload_names_its_caller, reporting) {
  const time_budget budget(io, 6s);
  const int first = __LINE__ + 1;
  asio::co_spawn(ex, hang(), timeout(1s, report()));
  asio::co_spawn(ex, hang(), timeout(ex, 2s, report()));
  asio::co_spawn(ex, hang(), timeout(io, 3s, report()));
  asio::co_spawn(ex, hang(), deadline(start + 4s, report()));
  asio::co_spawn(ex, hang(), deadline(ex, start + 5s, report()));
  asio::co_spawn(ex, hang(), deadline(io, budget, report()));
  asio::co_spawn(ex, hang(), timeout(time_budget(io, 7s), report()));
  asio::co_spawn(ex, hang(), timeout(io, time_budget(io, 8s), report()));
  run();
  strings expected;
  expected.reserve(8);
  for (int i = 0; i < 8; ++i) {
    expected.push_back(set_at("limit of " + std::to_string(i + 1) + " s", first + i));
  }
  CHECK_EACH(said, expected);
}

BOOST_FIXTURE_TEST_CASE(a_limit_with_no_time_left_says_so, reporting) {
  const int first = __LINE__ + 1;
  async_retry(io, {.deadline = start}, hang, report());
  asio::co_spawn(io, deadline(start - 1s, hang()), report());
  run();
  CHECK_EACH(said, (strings{set_at("limit with no time left", first),
                            set_at("limit with no time left", first + 1)}));
}

BOOST_FIXTURE_TEST_CASE(the_limits_of_attempts_name_the_users_call, reporting) {
  const int first = __LINE__ + 1;
  async_retry(io, {.max_attempts = 2, .attempt_limit = 1s}, hang, report());
  async_hedge(io, {.attempt_limit = 5s}, hang, report());
  async_retry(io, {.total_limit = 9s}, hang, report());
  run();
  CHECK_EACH(said, (strings{set_at("limit of 1 s", first), set_at("limit of 5 s", first + 1),
                            set_at("limit of 9 s", first + 2)}));
}

BOOST_FIXTURE_TEST_CASE(a_deadline_also_names_the_failure_before_it, reporting) {
  const auto throws_first = [](attempt_info info) -> awaitable<void> {
    if (info.number == 1) throw std::runtime_error("no route");
    co_await hang();
  };
  const auto ends_first = [](attempt_info info) -> awaitable<void> {
    if (info.number != 1) co_await hang();
  };
  const judged_attempt rejected_first{ends_first, [] { return true; }};
  const int first = __LINE__ + 1;
  async_retry(io, {.initial = 0s, .total_limit = 1s}, throws_first, report());
  async_hedge(io, {.deadline = start + 2s}, rejected_first, report());
  run();
  CHECK_EACH(said, (strings{set_at("limit of 1 s", first) + ", after attempt 1 failed (no route)",
                            set_at("limit of 2 s", first + 1) + ", after attempt 1 was rejected"}));
  CHECK_EACH(results, codes(2, error::timeout));
}

BOOST_FIXTURE_TEST_CASE(a_cancellation_from_outside_blames_no_limit, reporting) {
  asio::cancellation_signal signal;
  asio::co_spawn(io, inner(1s), asio::bind_cancellation_slot(signal.slot(), report()));
  poll();
  signal.emit(asio::cancellation_type::terminal);
  run();
  CHECK_EACH(results, codes{aborted});
  BOOST_TEST(said.at(0).find("limit") == std::string::npos);
}

#if !defined(TICKWHEEL_STANDALONE_ASIO)
BOOST_FIXTURE_TEST_CASE(an_error_code_carries_the_place, reporting) {
  const auto sleep = [this] { return async_sleep(ex, 1h, asio::deferred); };
  const int first = __LINE__ + 1;
  async_sleep(ex, 1h, timeout(0s, note(results)));
  async_sleep(ex, 1h, deadline(start + 1s, note(results)));
  async_retry(io, {.total_limit = 2s}, sleep, note(results));
  run();
  CHECK_EACH(results, codes(3, error::timeout));
  numbers lines;
  for (const error_code& ec : results) {
    BOOST_TEST(ec.location().file_name() == __FILE__);
    lines.push_back(ec.location().line());
  }
  CHECK_EACH(lines, (numbers{first, first + 1, first + 2}));
}

BOOST_FIXTURE_TEST_CASE(the_errors_of_one_line_share_their_location, reporting) {
  for (int i = 0; i < 2; ++i) async_sleep(ex, 1h, timeout(1s, note(results)));
  run();
  BOOST_TEST(results.at(0).has_location());
  BOOST_TEST(&results.at(0).location() == &results.at(1).location());
}
#endif

BOOST_AUTO_TEST_CASE(a_line_that_does_not_fit_is_left_out) {
  BOOST_TEST(detail::call_site::current("a.cpp", 65'535).line() == 65'535U);
  const auto distant = detail::call_site::current("a.cpp", 65'536);
  BOOST_TEST(distant.line() == 0U);
  BOOST_TEST(distant.file() == "a.cpp");
  BOOST_TEST(!detail::call_site().known());
}

BOOST_AUTO_TEST_SUITE_END()
