// How deliveries take their places in Asio's queue.

#include <tickwheel/tickwheel.hpp>

#include "support/busy_context.hpp"
#include "support/local_pair.hpp"

#include <deque>
#include <set>

BOOST_AUTO_TEST_SUITE(delivery_tests)

namespace {

struct connection {
  explicit connection(const asio::any_io_executor& ex) : ours(ex), theirs(ex) {
    join_sockets(ours, theirs);
  }

  void reply() { asio::write(theirs, asio::buffer("x", 1)); }

  local_socket ours;
  local_socket theirs;
  std::array<char, 1> byte{};
};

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

BOOST_AUTO_TEST_CASE(a_reply_that_came_before_the_deadline_is_seen_first_after_a_stall) {
  for (const bool beside_far_timer : {false, true}) {
    asio::io_context io;
    connection link(io.get_executor());
    wheel_timer limit(io);
    wheel_timer distant(io, 1h);
    if (beside_far_timer) distant.async_wait(asio::detached);
    std::string order;
    asio::post(io, [&] {
      link.ours.async_read_some(asio::buffer(link.byte), [&](auto...) { order += "reply "; });
      limit.expires_after(5ms);
      limit.async_wait([&](error_code) {
        order += "timer";
        distant.cancel();
      });
      link.reply();
      std::this_thread::sleep_for(10ms);
    });
    io.run();
    BOOST_TEST(order == "reply timer");
  }
}

BOOST_AUTO_TEST_CASE(on_a_busy_loop_no_limit_blames_a_reply_that_came_in_time) {
  // More than the reactor reports in one pass. Each reply is sent in the pass of its deadline.
  constexpr std::size_t count = 300;
  asio::io_context io;
  std::deque<connection> links;
  std::deque<timed_stream<local_socket&>> streams;
  idle_reaper reaper(io, {});
  std::vector<idle_watch> watches(count);
  codes results;
  for (std::size_t i = 0; i < count; ++i) links.emplace_back(asio::make_strand(io));
  const auto due = steady_clock::now() + 500ms;
  reaper.set_limits({.reader_idle = 500ms});
  for (std::size_t i = 0; i < count; ++i) {
    connection& link = links[i];
    const auto read = [&] {
      return link.ours.async_read_some(asio::buffer(link.byte), asio::deferred);
    };
    if (i % 4 == 0) read()(deadline(due, note(results)));
    if (i % 4 == 1)
      async_retry(
          io, {.max_attempts = 1, .deadline = due},
          [&link] { return link.ours.async_read_some(asio::buffer(link.byte), asio::deferred); },
          note(results));
    if (i % 4 == 2) {
      streams.emplace_back(link.ours).expires_at(due);
      streams.back().async_read_some(asio::buffer(link.byte), note(results));
    }
    if (i % 4 == 3) {
      watches[i] = reaper.watch([&](idle_event) { results.emplace_back(error::idle); });
      read()([&, i](error_code ec, std::size_t) {
        watches[i].reset();
        note(results)(ec);
      });
    }
  }
  bool replied = false;
  const std::function<void()> pass = [&] {
    async_sleep(io, 0s, asio::detached);
    if (!replied && steady_clock::now() > due - 200ms) {
      for (connection& link : links) link.reply();
      replied = true;
      std::this_thread::sleep_until(due);
    }
    std::this_thread::sleep_for(60ms);
    if (results.size() < count) asio::post(io, pass);
  };
  pass();
  io.run();
  CHECK_EACH(results, codes(count, ok));
}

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
    // On a strand, the post takes the strand first, as it does with Asio's timer.
    BOOST_TEST(order == (variant % 2 == 0 ? "ABp" : "ApB"));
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

// That is what makes `run_for`, `run_one` and `stop` take effect between them.
BOOST_AUTO_TEST_CASE(each_delivery_of_each_tool_is_one_handler_and_few_are_empty) {
  constexpr int count = 600;
  for (const bool on_strand : {false, true}) {
    virtual_context c;
    int delivered = 0;
    const every_tool tools(on_strand ? asio::make_strand(c.io) : c.ex, count, [&] { ++delivered; });
    c.wheel.advance(1s);
    int handlers = 0;
    for (int before = 0; c.io.poll_one() != 0; before = delivered, ++handlers) {
      BOOST_REQUIRE(delivered - before <= 1);
    }
    BOOST_TEST(delivered == every_tool::kinds * count);
    BOOST_TEST(handlers < 2 * delivered);
  }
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

// On the real clock, where a tick delivers only what was due by the time that it was set for.
BOOST_AUTO_TEST_CASE(what_is_due_several_times_in_a_pass_is_served_in_every_pass) {
  using serve = std::function<void()>;
  const auto passes_served = [](const auto& start_tool) {
    asio::io_context io;
    int pass = 0;
    std::set<int> served;
    const serve note_pass = [&] { served.insert(pass); };
    const auto tool = start_tool(io, note_pass);
    const serve other_work = [&] {
      std::this_thread::sleep_for(3ms);
      ++pass == 25 ? io.stop() : asio::post(io, other_work);
    };
    other_work();
    io.run();
    return std::ranges::count_if(served, [](int each) { return each >= 5 && each < 25; });
  };
  const auto queue = [](asio::io_context& io, const serve& served) {
    auto values = std::make_unique<delay_queue<int>>(io);
    for (int i = 0; i < 20'000; ++i) values->push_after((i - 1) * 1ms, i);
    const auto consume = [](delay_queue<int>& from, const serve& each) -> awaitable<void> {
      for (;; each()) co_await from.async_pop(use_awaitable);
    };
    asio::co_spawn(io, consume(*values, served), asio::detached);
    return values;
  };
  const auto ticker = [](asio::io_context& io, const serve& served) {
    auto ticks =
        std::make_unique<wheel_ticker>(io, 1ms, missed_tick::burst, now(io.get_executor()));
    const auto consume = [](wheel_ticker& from, const serve& each) -> awaitable<void> {
      for (;; each()) co_await from.async_wait(use_awaitable);
    };
    asio::co_spawn(io, consume(*ticks, served), asio::detached);
    return ticks;
  };
  const auto task = [](asio::io_context& io, const serve& served) {
    auto tasks = std::make_unique<task_scheduler>(io);
    tasks->schedule_at_fixed_rate(0ms, 1ms, served);
    return tasks;
  };
  const auto map = [](asio::io_context& io, const serve& served) {
    auto entries = std::make_unique<expiring_map<int, int>>(
        io.get_executor(), 1h, [&served](int /*key*/, int /*value*/) { served(); });
    for (int i = 1; i < 20'000; ++i) entries->insert_or_assign(i, i, i * 1ms);
    return entries;
  };
  BOOST_TEST(passes_served(queue) == 20);
  BOOST_TEST(passes_served(map) == 20);
  BOOST_TEST(passes_served(ticker) == 20);
  BOOST_TEST(passes_served(task) == 20);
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

BOOST_FIXTURE_TEST_CASE(turns_that_find_a_strand_taken_are_made_up_for, busy_context) {
  const auto strand = asio::make_strand(io);
  const every_tool tools(strand, 3000, [&] { note_due(start + 1s); });
  run_busy(1200ms, [&] { asio::post(strand, [] {}); });
  BOOST_TEST(delivered == every_tool::kinds * 3000);
}

BOOST_FIXTURE_TEST_CASE(turns_are_not_made_up_for_on_another_context, virtual_context) {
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

BOOST_FIXTURE_TEST_CASE(a_wait_that_was_put_off_at_its_turn_may_be_cancelled, virtual_context) {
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
