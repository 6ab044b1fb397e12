// What the reactor has a part in, on the real clock. CI runs this on each kind of reactor.

#include <tickwheel/tickwheel.hpp>

#include "support/real_context.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(real_delivery_tests)

BOOST_AUTO_TEST_CASE(a_reply_that_came_before_the_deadline_is_seen_first_after_a_stall) {
  for (const bool beside_far_timer : {false, true}) {
    real_context c;
    connection link(c.io.get_executor());
    wheel_timer limit(c.io);
    wheel_timer distant(c.io, 1h);
    if (beside_far_timer) distant.async_wait(asio::detached);
    std::string order;
    link.async_read([&](auto...) { order += "reply "; });
    c.io.poll();  // On io_uring, the read reaches the kernel only now.
    asio::post(c.io, [&] {
      limit.expires_after(5ms);
      limit.async_wait([&](error_code) {
        order += "timer";
        distant.cancel();
      });
      link.reply();
      std::this_thread::sleep_for(10ms);
    });
    c.io.run();
    BOOST_TEST(order == "reply timer");
  }
}

BOOST_FIXTURE_TEST_CASE(earlier_and_later_deadlines_all_come_and_none_is_early, real_context) {
  std::deque<wheel_timer> timers;
  std::atomic<int> punctual = 0;
  for (int i = 0; i < 200; ++i) timers.emplace_back(asio::make_strand(io), 1h);
  for (int i = 0; wheel_timer & timer : timers) {
    timer.async_wait(
        [&](error_code ec) { punctual += !ec && steady_clock::now() >= timer.expiry() ? 1 : 0; });
    const auto delay = (++i * 7919 % 100) * 1ms;
    asio::post(timer.get_executor(), [&timer, delay] { timer.reschedule_after(delay); });
  }
  run_on_threads(io, 2);
  BOOST_TEST(punctual == 200);
}

BOOST_FIXTURE_TEST_CASE(a_socket_is_served_while_a_crowd_expires, real_context) {
  constexpr int count = 100'000;
  connection link(io.get_executor());
  int expired = 0;
  int expired_before_reply = count;
  link.async_read([&](auto...) { expired_before_reply = expired; });
  wheel_timer crowd(io, 1h);
  for (int i = 0; i < count; ++i) {
    crowd.async_wait([&](error_code) {
      if (++expired == 1) link.reply();
    });
  }
  asio::post(io, [&] { crowd.reschedule_after(0s); });
  io.run();
  BOOST_TEST(expired == count);
  BOOST_TEST(expired_before_reply < count);
}

BOOST_FIXTURE_TEST_CASE(a_ticker_keeps_up_when_a_pass_takes_many_periods, real_context) {
  wheel_ticker ticker(io, 100us, missed_tick::burst);
  std::deque<steady_clock::time_point> passes;
  const std::function<void()> other_work = [&] {
    passes.push_back(steady_clock::now());
    std::this_thread::sleep_for(3ms);
    passes.size() == 40 ? io.stop() : asio::post(io, other_work);
  };
  const std::function<void(error_code)> wait = [&](error_code ec) {
    if (!ec) ticker.async_wait(wait);
  };
  wait(ok);
  other_work();
  io.run();
  BOOST_CHECK(ticker.expiry() > passes[30]);
}

BOOST_AUTO_TEST_SUITE_END()
