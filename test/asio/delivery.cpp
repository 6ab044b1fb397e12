// How deliveries take their places in Asio's queue.

#include <tickwheel/tickwheel.hpp>

#include "support/busy_context.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(delivery_tests)

namespace {

/// Starts `count` deliveries of each kind of tool, all due in a second, which call `delivered`.
struct every_tool {
  static constexpr int kinds = 7;

  every_tool(const asio::any_io_executor& ex, int count, const std::function<void()>& delivered)
      : tasks(ex),
        reaper(ex, {.max_lifetime = 1s}),
        map(ex, 1s, [delivered](int, int) { delivered(); }),
        queue(ex),
        ticker(ex, 1us, missed_tick::burst, now(ex) + 1s - (count * 1us)) {
    for (int i = 0; i < count; ++i) {
      async_sleep(ex, 1s, [delivered](error_code) { delivered(); });
      tasks.schedule_after(1s, delivered);
      watches.push_back(reaper.watch([delivered](idle_event) { delivered(); }));
      map.insert_or_assign(i, i);
      queue.push_after(1s, i);
    }
    tasks.schedule_at_fixed_rate(1s - (count * 1us), 1us,
                                 [delivered, left = count](const task_handle& self) mutable {
                                   if (--left == 0) self.cancel();
                                   delivered();
                                 });
    repeat(count, delivered, [this](auto next) { queue.async_pop(next); });
    repeat(count, delivered, [this](auto next) { ticker.async_wait(next); });
  }

  template <class Start>
  static void repeat(int left, const std::function<void()>& delivered, Start start) {
    if (left == 0) return;
    start([=](error_code ec, auto... /*value*/) {
      if (ec) return;
      repeat(left - 1, delivered, start);
      delivered();
    });
  }

  task_scheduler tasks;
  idle_reaper reaper;
  std::vector<idle_watch> watches;
  expiring_map<int, int> map;
  delay_queue<int> queue;
  wheel_ticker ticker;
};

}  // namespace

BOOST_AUTO_TEST_CASE(two_waits_on_one_timer_complete_back_to_back) {
  for (const int variant : {0, 1, 2, 3}) {
    virtual_context c;
    const asio::any_io_executor ex = variant % 2 == 0 ? c.ex : asio::make_strand(c.io);
    wheel_timer timer(ex, variant < 2 ? 0ms : 5ms);
    std::string order;
    timer.async_wait([&](error_code) {
      order += 'A';
      asio::post(ex, [&] { order += 'p'; });
    });
    timer.async_wait([&](error_code) { order += 'B'; });
    c.run();
    BOOST_TEST(order == "ABp");
  }
}

BOOST_FIXTURE_TEST_CASE(a_cancelled_wait_stays_ahead_of_younger_ones_that_are_due,
                        virtual_context) {
  wheel_timer first(io, 1s);
  wheel_timer second(io, 1s);
  codes results;
  first.async_wait([&](error_code) { second.cancel_one(); });
  for (int i = 0; i < 3; ++i) second.async_wait(note(results));
  run();
  CHECK_EACH(results, (codes{aborted, ok, ok}));
}

BOOST_FIXTURE_TEST_CASE(a_due_wait_that_is_cancelled_is_ahead_of_later_posts, virtual_context) {
  const auto strand = asio::make_strand(io);
  wheel_timer first(strand, 1s);
  // As Beast hands it down.
  wheel_timer second(asio::prefer(strand, asio::execution::outstanding_work.tracked), 1s);
  codes results;
  first.async_wait([&](error_code) {
    second.cancel();
    asio::post(strand, [&] { results.push_back(ok); });
  });
  second.async_wait(note(results));
  run();
  CHECK_EACH(results, (codes{aborted, ok}));
}

BOOST_FIXTURE_TEST_CASE(one_handler_makes_at_most_a_slice_of_deliveries, virtual_context) {
  constexpr int count = 600;
  int delivered = 0;
  const every_tool tools(ex, count, [&] {
    ++delivered;
    wheel.advance(100us);
  });
  wheel.advance(1s);
  int most = 0;
  for (int before = 0; io.poll_one() != 0; before = delivered) {
    most = std::max(most, delivered - before);
  }
  BOOST_TEST(delivered == every_tool::kinds * count);
  BOOST_TEST(most <= 10ms / 100us);
}

BOOST_FIXTURE_TEST_CASE(timers_that_share_a_strand_leave_room_for_other_handlers, virtual_context) {
  const auto strand = asio::make_strand(io);
  int delivered = 0;
  for (int i = 0; i < 5000; ++i) {
    async_sleep(strand, 1s, [&](error_code) {
      ++delivered;
      wheel.advance(100us);
    });
  }
  wheel.advance(1s);
  int most = 0;
  for (int before = 0; io.poll_one() != 0; before = delivered) {
    most = std::max(most, delivered - before);
  }
  BOOST_TEST(delivered == 5000);
  BOOST_TEST(most <= 2 * 256);
}

BOOST_AUTO_TEST_CASE(stop_takes_effect_between_timers_that_share_a_strand) {
  virtual_context c;
  const auto strand = asio::make_strand(c.io);
  numbers order;
  for (int i = 0; i < 10; ++i) {
    async_sleep(strand, 1s, [&, i](error_code) {
      order.push_back(i);
      c.io.stop();
    });
  }
  for (int runs = 1; runs <= 10; ++runs) {
    c.run();
    BOOST_TEST_REQUIRE(std::ssize(order) == runs);
  }
  BOOST_TEST(std::ranges::is_sorted(order));
}

BOOST_AUTO_TEST_CASE(every_tool_keeps_time_when_long_and_short_passes_alternate) {
  constexpr int count = 3000;
  busy_context c;
  const every_tool tools(c.ex, count, [&] { c.note_due(c.start + 1s - (count * 1us)); });
  int passes = 0;
  const std::function<void()> pass = [&] {
    if (++passes % 2 == 0) c.wheel.advance(c.pass_time);
    if (c.elapsed_ms() < 1200) asio::post(c.io, pass);
  };
  pass();
  c.poll();
  BOOST_TEST(c.delivered == every_tool::kinds * count);
  BOOST_TEST(c.worst_in_passes() <= 3);
}

BOOST_FIXTURE_TEST_CASE(a_slow_consumer_of_a_long_queue_costs_few_handlers, virtual_context) {
  delay_queue<int> queue(io);
  for (int i = 0; i < 2000; ++i) queue.push_after(0s, i);
  const auto consume = [&]() -> awaitable<void> {
    while (!queue.empty()) {
      co_await queue.async_pop(use_awaitable);
      for (int i = 0; i < 2; ++i) co_await asio::post(io, use_awaitable);
    }
  };
  asio::co_spawn(io, consume(), rethrow);
  BOOST_TEST(run_virtual(io) < 2000U * 8);
  BOOST_TEST(queue.empty());
}

BOOST_FIXTURE_TEST_CASE(every_tool_keeps_time_on_a_strand_that_has_other_work, busy_context) {
  const auto strand = asio::make_strand(io);
  const every_tool tools(strand, 3000, [&] { note_due(start + 1s); });
  run_busy(1200ms, [&] { asio::post(strand, [] {}); });
  BOOST_TEST(delivered == every_tool::kinds * 3000);
}

BOOST_FIXTURE_TEST_CASE(a_slice_on_another_context_calls_no_handler_of_this_one, virtual_context) {
  asio::io_context other;
  wheel_ticker ticker(io, 1ms, missed_tick::burst);
  codes results;
  ticker.async_wait(
      asio::bind_executor(other, [&](error_code) { ticker.async_wait(note(results)); }));
  advance(100ms);
  other.poll();
  BOOST_TEST(results.empty());
  poll();
  CHECK_EACH(results, codes{ok});
}

BOOST_FIXTURE_TEST_CASE(a_wait_that_was_put_off_as_it_arrived_may_be_cancelled, virtual_context) {
  codes results;
  idle_timer idle(asio::make_strand(io), 1s);
  async_sleep(io, 1s, [&](error_code) { idle.touch(); });
  idle.async_wait(note(results));
  advance(1s);
  idle.cancel();
  async_sleep(io, 1s, note(results));
  run();
  CHECK_EACH(results, (codes{aborted, ok}));
}

BOOST_FIXTURE_TEST_CASE(a_wait_that_just_misses_a_tick_keeps_its_place, virtual_context) {
  numbers order;
  const auto step = [&](int n) { return [&order, n](error_code) { order.push_back(n); }; };
  async_sleep(io, 0s, step(1));
  wheel.advance(100us);
  wheel_timer missed(io, 0s);
  missed.async_wait(step(2));
  BOOST_TEST(io.poll_one() == 1U);  // The tick, which was queued before the clock moved.
  const wheel_timer moved(std::move(missed));
  async_sleep(io, 0s, step(3));
  poll();
  CHECK_EACH(order, (numbers{1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(lateness_is_counted_under_the_finest_tick) {
  asio::io_context io;
  const auto& wheel = asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 1us});
  wheel_timer timer(io, 20ms);
  timer.async_wait(asio::detached);
  const bool began_in_time = steady_clock::now() < timer.expiry();
  // MinGW's sleep can end early.
  while (steady_clock::now() < timer.expiry() + 5ms) std::this_thread::sleep_for(1ms);
  io.run();
  BOOST_CHECK(!began_in_time || wheel.stats().lateness.max() >= 5ms);
}

BOOST_AUTO_TEST_CASE(a_busy_strand_of_the_system_executor_holds_back_no_other) {
  std::promise<void> fired;
  std::promise<bool> fired_meanwhile;
  wheel_timer blocked(asio::make_strand(asio::system_executor()));
  wheel_timer other(asio::make_strand(asio::system_executor()));
  blocked.async_wait([&](error_code) {
    other.expires_after(1ms);
    other.async_wait([&](error_code) { fired.set_value(); });
    fired_meanwhile.set_value(fired.get_future().wait_for(20s) == std::future_status::ready);
  });
  BOOST_TEST(fired_meanwhile.get_future().get());
}

// Newer Asio deprecates `wrap`, but programs still use it.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
BOOST_FIXTURE_TEST_CASE(cancel_is_final_on_the_strand_that_wraps_a_handler, virtual_context) {
  asio::io_context::strand strand(io);
  wheel_timer plain(io, 1s);
  wheel_timer composed(io, 1s);
  codes results;
  // This takes the strand before the two waits, which are due, can get there.
  async_sleep(io, 999ms, [&](error_code) {
    asio::post(strand, [&] { BOOST_TEST(plain.cancel() + composed.cancel() == 2U); });
  });
  plain.async_wait(strand.wrap(note(results)));
  composed.async_wait(asio::append(strand.wrap(note(results)), 0));
  advance(1s);
  CHECK_EACH(results, codes(2, aborted));
}
#pragma GCC diagnostic pop

BOOST_FIXTURE_TEST_CASE(a_virtual_run_ends_when_handlers_move_the_clock_past_it, virtual_context) {
  const std::function<void()> work = [&] {
    wheel.advance(10ms);
    asio::post(io, work);
  };
  work();
  run_virtual_for(io, 1s);
  BOOST_TEST(elapsed_ms() == 1020);
}

#if defined(TICKWHEEL_HAS_INVOKE_HOOK)
BOOST_FIXTURE_TEST_CASE(steps_after_a_wait_run_inside_strand_wrap, virtual_context) {
  asio::io_context::strand strand(io);
  wheel_timer timer(io, 1s);
  std::string inside;
  auto handler = strand.wrap([](error_code) {});
  asio::async_compose<decltype(handler), void(error_code)>(
      [&, step = 0](auto& self, error_code ec = {}) mutable {
        if (step != 0) inside += strand.running_in_this_thread() ? 'y' : 'n';
        if (++step == 3) return self.complete(ec);
        const bool cancels = step == 2;
        wheel_timer& same = timer;
        timer.async_wait(std::move(self));
        if (cancels) same.cancel();
      },
      handler, timer);
  run();
  BOOST_TEST(inside == "yy");
}
#endif

BOOST_AUTO_TEST_CASE(a_short_timer_does_not_wait_for_a_coarse_tick) {
  asio::io_context io;
  asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 1h});
  codes results;
  async_sleep(io, 1ms, note(results));
  // However far off its first tick is, a ticker is never rounded by a whole period.
  wheel_ticker ticker(io, 10ms, missed_tick::skip, steady_clock::now() + 20ms);
  ticker.async_wait(note(results));
  io.run_for(30s);
  CHECK_EACH(results, codes(2, ok));
}

BOOST_AUTO_TEST_SUITE_END()
