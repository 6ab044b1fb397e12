// Every tool that can fall behind works its backlog off in slices.

#include <tickwheel/tickwheel.hpp>

#include "support/busy_context.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(backlogs_tests)

namespace {

using action = std::function<void()>;

/// Each returns a tool that will call `deliver` `count` times, with all of those due.
using make_backlog = std::shared_ptr<void> (*)(const asio::any_io_executor&, int count,
                                               const action& deliver);

template <class Wait>
void wait_again_and_again(const Wait& wait, int left, const action& deliver) {
  wait([=](error_code ec, auto... /*value*/) {
    if (ec) return;
    deliver();
    if (left > 1) wait_again_and_again(wait, left - 1, deliver);
  });
}

std::shared_ptr<void> of_values(const asio::any_io_executor& ex, int count, const action& deliver) {
  const auto queue = std::make_shared<delay_queue<int>>(ex);
  for (int i = 0; i < count; ++i) queue->push_after(0s, i);
  wait_again_and_again([from = queue.get()](auto next) { from->async_pop(next); }, count, deliver);
  return queue;
}

std::shared_ptr<void> of_ticks(const asio::any_io_executor& ex, int count, const action& deliver) {
  const auto ticker =
      std::make_shared<wheel_ticker>(ex, 1ns, missed_tick::burst, now(ex) - (count * 1ns));
  wait_again_and_again([on = ticker.get()](auto next) { on->async_wait(next); }, count, deliver);
  return ticker;
}

std::shared_ptr<void> of_entries(const asio::any_io_executor& ex, int count,
                                 const action& deliver) {
  const auto map = std::make_shared<expiring_map<int, int>>(ex, 1h, [=](int, int) { deliver(); });
  for (int i = 0; i < count; ++i) map->insert_or_assign(i, i, 0s);
  return map;
}

template <bool Coroutine>
std::shared_ptr<void> of_runs(const asio::any_io_executor& ex, int count, const action& deliver) {
  const auto tasks = std::make_shared<task_scheduler>(ex);
  auto run = [=, left = count](const task_handle& self) mutable {
    if (--left == 0) self.cancel();
    deliver();
  };
  const auto run_in_coroutine = [run](const task_handle& self) mutable -> awaitable<void> {
    run(self);
    co_return;
  };
  const task_handle task = Coroutine ? tasks->schedule_at_fixed_rate(1h, 1ns, run_in_coroutine)
                                     : tasks->schedule_at_fixed_rate(1h, 1ns, run);
  task.reschedule_at(now(ex) - (count * 1ns));
  return tasks;
}

constexpr std::array<make_backlog, 5> every_backlog{of_values, of_ticks, of_entries, of_runs<false>,
                                                    of_runs<true>};

/// Runs `tools` backlogs of handlers that take 100 us, beside other work that takes `pass`. Returns
/// the most that were delivered in one pass.
int most_in_a_pass(make_backlog make, bool on_strand, int tools, milliseconds pass) {
  constexpr int count = 1000;
  virtual_context c;
  const asio::any_io_executor ex = on_strand ? asio::make_strand(c.io) : c.ex;
  int delivered = 0;
  std::deque<std::shared_ptr<void>> backlogs;
  for (int i = 0; i < tools; ++i) {
    backlogs.push_back(make(ex, count, [&] {
      ++delivered;
      c.wheel.advance(100us);
    }));
  }
  int most = 0;
  int before = 0;
  const action other_work = [&] {
    most = std::max(most, delivered - std::exchange(before, delivered));
    c.wheel.advance(pass);
    if (delivered < tools * count) asio::post(c.io, other_work);
  };
  asio::post(c.io, other_work);
  c.poll();
  return most;
}

}  // namespace

BOOST_AUTO_TEST_CASE(on_an_idle_loop_a_slice_lasts_a_fifth_of_a_millisecond) {
  for (const make_backlog make : every_backlog) {
    for (const bool on_strand : {false, true})
      BOOST_TEST(most_in_a_pass(make, on_strand, 1, 0ms) == 2);
  }
}

BOOST_AUTO_TEST_CASE(on_a_busy_loop_a_slice_lasts_up_to_ten_milliseconds) {
  for (const make_backlog make : every_backlog) {
    BOOST_TEST(most_in_a_pass(make, true, 1, 20ms) == 100);
  }
}

BOOST_AUTO_TEST_CASE(backlogs_do_not_lengthen_each_others_slices) {
  for (const make_backlog make : every_backlog) {
    BOOST_TEST(most_in_a_pass(make, false, 5, 0ms) == 5 * 2);
  }
}

BOOST_AUTO_TEST_CASE(a_backlog_keeps_up_with_a_producer_that_is_a_timer) {
  for (const make_backlog make : {of_values, of_entries}) {
    virtual_context c;
    std::deque<std::shared_ptr<void>> backlogs;
    int behind = 0;
    const std::function<void(error_code)> produce = [&](error_code /*ec*/) {
      BOOST_TEST_REQUIRE(behind <= 2000);
      c.wheel.advance(2ms);
      behind += 1000;
      backlogs.push_back(make(c.ex, 1000, [&] { --behind; }));
      if (backlogs.size() < 20) async_sleep(c.io, 0s, produce);
    };
    produce(ok);
    c.poll();
    BOOST_TEST(behind == 0);
  }
}

BOOST_FIXTURE_TEST_CASE(a_tool_that_feeds_itself_lets_others_run_while_time_stands_still,
                        virtual_context) {
  delay_queue<int> queue(io);
  queue.push_after(0s, 0);
  const std::function<void(error_code, int)> consume = [&](error_code ec, int value) {
    if (ec) return;
    if (value == 0) asio::post(io, [&] { queue.close(); });
    queue.push_after(0s, 1);
    queue.async_pop(consume);
  };
  queue.async_pop(consume);
  poll();
  BOOST_TEST(queue.is_closed());
}

// A thousand values come due in each pass, and there are far fewer consumers.
BOOST_AUTO_TEST_CASE(a_queue_keeps_up_wherever_its_consumers_run) {
  enum class place : std::uint8_t { own_strands, one_strand, older_strands, other_context };
  for (const place where :
       {place::own_strands, place::one_strand, place::older_strands, place::other_context}) {
    busy_context c;
    asio::io_context other;
    delay_queue<int> queue(c.io);
    const auto consume_on = [&](const auto& ex) {
      wait_again_and_again([&, ex](auto next) { queue.async_pop(asio::bind_executor(ex, next)); },
                           1'000'000, [] {});
    };
    const auto shared = asio::make_strand(c.io);
    for (int i = 0; i < 4; ++i) {
      if (where == place::own_strands) consume_on(asio::make_strand(c.io));
      if (where == place::one_strand) consume_on(shared);
      if (where == place::older_strands) consume_on(asio::io_context::strand(c.io));
      if (where == place::other_context) consume_on(other.get_executor());
    }
    std::size_t longest = 0;
    c.run_busy(200ms, [&] {
      for (int i = 0; i < 1000; ++i) queue.push_after(0s, i);
      longest = std::max(longest, queue.size());
      other.poll();
    });
    BOOST_TEST(longest <= 4000U, "place " << static_cast<int>(where) << ": " << longest);
    queue.close();
    c.poll();
    other.poll();
  }
}

BOOST_FIXTURE_TEST_CASE(many_consumers_on_one_strand_are_served_in_turn, busy_context) {
  constexpr int consumers = 500;
  constexpr int values = 5000;
  const auto strand = asio::make_strand(io);
  delay_queue<int> queue(strand);
  int in_turn = 0;
  const std::function<void(int)> pop = [&](int consumer) {
    queue.async_pop([&, consumer](error_code ec, int value) {
      if (ec) return;
      in_turn += value % consumers == consumer ? 1 : 0;
      pop(consumer);
    });
  };
  for (int i = 0; i < consumers; ++i) pop(i);
  for (int i = 0; i < values; ++i) queue.push_after(1ms, i);
  run_busy(60ms, [&] { asio::post(strand, [] {}); });
  BOOST_TEST(in_turn == values);
}

BOOST_FIXTURE_TEST_CASE(a_slice_on_another_context_ends_when_that_is_stopped, virtual_context) {
  asio::io_context other;
  delay_queue<int> queue(io);
  for (int i = 0; i < 10; ++i) queue.push_after(0s, i);
  wait_again_and_again([&](auto next) { queue.async_pop(asio::bind_executor(other, next)); }, 2,
                       [&] { other.stop(); });
  poll();
  other.poll();
  BOOST_TEST(queue.size() == 9U);
  queue.close();
  poll();
}

BOOST_FIXTURE_TEST_CASE(a_handler_may_destroy_its_ticker_in_the_middle_of_a_slice,
                        virtual_context) {
  int ticks = 0;
  auto ticker = std::make_unique<wheel_ticker>(io, 1ms, missed_tick::burst);
  codes results;
  const std::function<void(error_code)> tick = [&](error_code ec) {
    results.push_back(ec);
    if (ec) return;
    ticker->async_wait(tick);
    if (++ticks == 2) ticker.reset();
  };
  ticker->async_wait(tick);
  advance(1s);
  CHECK_EACH(results, (codes{ok, ok, aborted}));
}

BOOST_FIXTURE_TEST_CASE(a_slice_does_not_overtake_a_wait_that_was_cancelled, virtual_context) {
  wheel_ticker ticker(io, 1ms, missed_tick::burst);
  codes results;
  ticker.async_wait([&](error_code) {
    ticker.async_wait(note(results));
    ticker.cancel();
    ticker.async_wait(note(results));
  });
  advance(1s);
  CHECK_EACH(results, (codes{aborted, ok}));
}

BOOST_AUTO_TEST_SUITE_END()
