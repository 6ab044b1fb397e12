#include <tickwheel/backoff.hpp>

#include "support/fixture.hpp"

#if defined(__unix__)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <limits>

BOOST_AUTO_TEST_SUITE(backoff_tests)

namespace {

numbers first_delays(const retry_policy& policy, std::size_t count) {
  backoff delays(policy);
  numbers out(count);
  std::ranges::generate(out, [&] { return delays.next() / 1ms; });
  return out;
}

std::pair<nanoseconds, nanoseconds> bounds(const retry_policy& policy, nanoseconds base,
                                           nanoseconds previous) {
  const nanoseconds cap = policy.max;
  switch (policy.jitter) {
    case jitter_mode::full:
      return {0s, base};
    case jitter_mode::equal:
      return {base / 2, base};
    case jitter_mode::decorrelated:
      return {policy.initial, std::min(cap, 3 * previous)};
    case jitter_mode::proportional:
      return {base * 4 / 5, std::min(cap, (base * 6 / 5) + 1ns)};
    default:
      return {base, base};
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(grows_to_the_cap_and_resets) {
  const retry_policy policy{.initial = 100ms, .max = 1s, .jitter = jitter_mode::none};
  CHECK_EACH(first_delays(policy, 6), (numbers{100, 200, 400, 800, 1000, 1000}));
  backoff delays(policy);
  delays.next();
  delays.reset();
  BOOST_CHECK(delays.next() == 100ms);
}

BOOST_AUTO_TEST_CASE(ten_thousand_attempts_stay_in_bounds) {
  for (const jitter_mode mode : {jitter_mode::none, jitter_mode::full, jitter_mode::equal,
                                 jitter_mode::decorrelated, jitter_mode::proportional}) {
    const retry_policy policy{.multiplier = 1.7, .jitter = mode, .seed = 7};
    backoff delays(policy);
    nanoseconds base = 0s;
    nanoseconds previous = policy.initial;
    int in_lower_half = 0;
    for (int i = 0; i < 10'000; ++i) {
      BOOST_REQUIRE(delays.base() >= base && delays.base() <= policy.max);
      base = delays.base();
      const auto [low, high] = bounds(policy, base, previous);
      previous = delays.next();
      BOOST_REQUIRE(previous >= low && previous <= high);
      if (previous < (low + high) / 2) ++in_lower_half;
    }
    BOOST_CHECK(base == policy.max);
    if (mode != jitter_mode::none) BOOST_TEST(std::abs(in_lower_half - 5000) < 300);
  }
}

BOOST_AUTO_TEST_CASE(extreme_policies_do_not_overflow) {
  backoff huge(
      {.max = std::chrono::hours::max(), .multiplier = 1e300, .jitter = jitter_mode::none});
  backoff zero({.initial = 0s, .multiplier = 1e300, .jitter = jitter_mode::none});
  huge.next();
  for (int i = 0; i < 5; ++i) {
    BOOST_CHECK(huge.next() == nanoseconds::max());
    BOOST_CHECK(zero.next() == 0s);
  }
}

BOOST_AUTO_TEST_CASE(only_a_seed_makes_jitter_repeat) {
  CHECK_EACH(first_delays({.seed = 1}, 20), first_delays({.seed = 1}, 20));
  BOOST_CHECK(first_delays({.seed = 1}, 20) != first_delays({.seed = 2}, 20));
  BOOST_CHECK(first_delays({}, 20) != first_delays({}, 20));
}

BOOST_AUTO_TEST_CASE(bad_policies_name_the_field) {
  using std::invalid_argument;
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  CHECK_THROWS_WITH(backoff({.multiplier = 0.5}), invalid_argument, "multiplier is 0.5");
  CHECK_THROWS_WITH(backoff({.multiplier = nan}), invalid_argument, "multiplier is nan");
  CHECK_THROWS_WITH(backoff({.initial = 2s, .max = 1s}), invalid_argument, "max is 1 s");
  CHECK_THROWS_WITH(backoff({.initial = -1ms}), invalid_argument, "initial is -1 ms");
  CHECK_THROWS_WITH(backoff({.jitter_factor = 2}), invalid_argument, "jitter_factor is 2");
  CHECK_THROWS_WITH(retry_budget(0, 1), invalid_argument, "max_tokens is 0");
}

BOOST_AUTO_TEST_CASE(the_budget_follows_the_token_scheme) {
  retry_budget budget(10, 0.5);
  budget.record_success();
  BOOST_TEST(budget.tokens() == 10);
  for (int i = 0; i < 4; ++i) BOOST_TEST(budget.record_failure());
  for (int i = 0; i < 20; ++i) BOOST_TEST(!budget.record_failure());
  BOOST_TEST(budget.tokens() == 0);
  for (int i = 0; i < 13; ++i) budget.record_success();
  BOOST_TEST(budget.record_failure());
}

BOOST_AUTO_TEST_CASE(the_token_ratio_is_truncated_to_thousandths) {
  for (const auto& [ratio, gained] : {std::pair{0.5466, 546}, {1.001, 1001}, {0.1, 100}}) {
    retry_budget budget(10, ratio);
    for (int i = 0; i < 10; ++i) budget.record_failure();
    budget.record_success();
    BOOST_TEST(std::lround(budget.tokens() * 1000) == gained);
  }
}

#if defined(__unix__)
BOOST_AUTO_TEST_CASE(forked_workers_draw_different_jitter) {
  const auto draw = [] { return backoff({.initial = 1h, .max = 1h}).next().count(); };
  draw();
  std::array<int, 2> ends{};
  BOOST_TEST_REQUIRE(pipe(ends.data()) == 0);
  const pid_t child = fork();
  const auto own = draw();
  if (child == 0) _exit(write(ends[1], &own, sizeof own) > 0 ? 0 : 1);
  auto other = own;
  BOOST_TEST_REQUIRE(read(ends[0], &other, sizeof other) > 0);
  waitpid(child, nullptr, 0);
  BOOST_TEST(other != own);
}
#endif

BOOST_AUTO_TEST_SUITE_END()
