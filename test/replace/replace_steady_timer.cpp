// Built with tickwheel::replace_steady_timer.

#include <tickwheel/real_timer.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(replace_steady_timer_tests)

namespace {

struct replaced : virtual_context {
  codes results;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(replacing, replaced)

BOOST_AUTO_TEST_CASE(steady_timer_is_on_the_wheel_and_real_timer_is_not) {
  asio::steady_timer plain(io, 1h);
  auto rebound = asio::deferred.as_default_on(std::move(plain));
  rebound.async_wait()(note(results));
  real_timer real(io, 1h);
  real.async_wait(note(results));
  BOOST_TEST(pending() == 1U);
  run();
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(real.cancel() == 1U);
  poll();
}

BOOST_AUTO_TEST_CASE(the_timer_serves_as_a_condition_variable) {
  asio::steady_timer condition(io);
  condition = asio::steady_timer(io, steady_clock::time_point::max());
  numbers woken;
  for (int i = 0; i < 3; ++i) condition.async_wait([&, i](error_code) { woken.push_back(i); });
  run();
  BOOST_TEST((woken.empty() && elapsed_ms() == 0));
  BOOST_TEST(condition.cancel_one() == 1U);
  poll();
  CHECK_EACH(woken, numbers{0});
  BOOST_TEST(condition.expires_at(steady_clock::time_point::min()) == 2U);
  condition.async_wait([&](error_code ec) { woken.push_back(ec ? -1 : 3); });
  poll();
  CHECK_EACH(woken, (numbers{0, 1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(a_replaced_timer_is_counted_and_never_refused) {
  virtual_context capped({.max_pending = 1});
  asio::steady_timer first(capped.io, 1s);
  asio::steady_timer second(capped.io, 2s);
  wheel_timer refused(capped.io, 3s);
  first.async_wait(note(results));
  second.async_wait(note(results));
  BOOST_TEST(capped.pending() == 2U);
  refused.async_wait(note(results));
  capped.run();
  CHECK_EACH(results, (codes{error::too_many_timers, ok, ok}));
  BOOST_TEST(capped.wheel.stats().refused == 1U);
}

#if TICKWHEEL_ASIO_VERSION >= 103100
BOOST_AUTO_TEST_CASE(cancel_after_follows) {
  auto sockets = socket_pair(ex);
  sockets.first.async_wait(tcp::socket::wait_read, asio::cancel_after(1h, note(results)));
  run();
  CHECK_EACH(results, codes{aborted});
  BOOST_TEST(elapsed_ms() == 3'600'000);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
