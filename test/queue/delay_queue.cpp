#include <tickwheel/delay_queue.hpp>
#include <tickwheel/timeout.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(delay_queue_tests)

namespace {

struct queueing : virtual_context {
  /// Logs the time, its name and the value.
  auto consumer(const std::string& name = "") {
    return [this, name](error_code ec, const std::string& value) {
      log.push_back(std::to_string(elapsed_ms()) + " " + name + value);
      results.push_back(ec);
    };
  }

  delay_queue<std::string> queue{io};
  strings log;
  codes results;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(queues, queueing)

BOOST_AUTO_TEST_CASE(a_timed_out_pop_loses_nothing) {
  queue.push_after(1s, "a");
  const delay_key late = queue.push_after(20s, "b");
  queue.push_after(3s, "c");
  for (int i = 0; i < 3; ++i) {
    queue.async_pop(timeout(2500ms, consumer()));
    run();
  }
  CHECK_EACH(log, (strings{"1000 a", "3000 c", "5500 "}));
  CHECK_EACH(results, (codes{ok, ok, error::timeout}));
  BOOST_CHECK(queue.size() == 1 && queue.expiry(late) == start + 20s);
}

BOOST_AUTO_TEST_CASE(a_pop_cancelled_as_its_value_comes_due_loses_nothing) {
  asio::cancellation_signal signal;
  queue.push_after(0s, "a");
  queue.async_pop(asio::bind_cancellation_slot(signal.slot(), consumer()));
  signal.emit(asio::cancellation_type::total);
  poll();
  CHECK_EACH(results, codes{aborted});
  BOOST_CHECK(queue.try_pop() == "a");
}

BOOST_AUTO_TEST_CASE(a_pop_on_another_context_stays_one_pending_wait) {
  asio::io_context other;
  queue.push_after(300ms, "a");
  queue.async_pop(asio::bind_executor(other, consumer()));
  while (log.empty()) {
    advance(1ms);
    BOOST_TEST_REQUIRE(!io.stopped());
    other.poll();
  }
  CHECK_EACH(log, strings{"300 a"});
  BOOST_TEST(wheel.stats().fired == 1U);
}

BOOST_AUTO_TEST_CASE(take_removes_a_value_due_or_not) {
  const delay_key due = queue.push_after(0s, "a");
  const delay_key later = queue.push_after(1h, "b");
  BOOST_CHECK(queue.take(later) == "b" && queue.take(due) == "a");
  BOOST_CHECK(!queue.take(due) && !queue.take(delay_key()) && queue.empty());
}

BOOST_AUTO_TEST_CASE(cancel_aborts_the_pops_and_leaves_the_values) {
  BOOST_TEST(queue.cancel() == 0U);
  asio::io_context other;
  queue.push_after(0s, "a");
  queue.async_pop(asio::bind_executor(other, consumer("x")));
  queue.async_pop(consumer("y"));
  // The first is now on its way to its executor, for a value that is due.
  poll();
  BOOST_TEST(queue.cancel() == 2U);
  poll();
  other.poll();
  CHECK_EACH(results, (codes{aborted, aborted}));
  BOOST_TEST((queue.size() == 1 && !queue.is_closed() && pending() == 0));
  queue.async_pop(consumer("z"));
  run();
  BOOST_TEST(log.back() == "0 za");
}

BOOST_AUTO_TEST_CASE(consumers_are_served_in_turn) {
  for (const char* name : {"x", "y", "z"}) queue.async_pop(consumer(name));
  queue.push_after(1h, "3");
  queue.push_after(5s, "1");
  queue.push_after(5s, "2");
  run();
  CHECK_EACH(log, (strings{"5000 x1", "5000 y2", "3600000 z3"}));
}

BOOST_AUTO_TEST_CASE(order_is_exact_within_a_tick_and_nothing_is_early) {
  queue.push_after(700us, "b");
  queue.push_after(300us, "a");
  wheel.advance(299us);
  BOOST_CHECK(!queue.try_pop());
  wheel.advance(1us);
  BOOST_CHECK(queue.try_pop() == "a");
  BOOST_CHECK(!queue.try_pop());
}

BOOST_AUTO_TEST_CASE(a_crowd_leaves_in_order) {
  delay_queue<nanoseconds> crowd(io);
  std::mt19937 random(3);
  numbers popped;
  for (int i = 0; i < 3000; ++i) {
    const nanoseconds delay = 10s + nanoseconds(random() % 3'000'000);
    crowd.push_after(delay, delay);
    crowd.async_pop([&](error_code, nanoseconds value) { popped.push_back(value.count()); });
  }
  advance(1min);
  BOOST_TEST(popped.size() == 3000U);
  BOOST_TEST(std::ranges::is_sorted(popped));
}

BOOST_AUTO_TEST_CASE(keys_reschedule_and_erase) {
  queue.async_pop(consumer());
  queue.async_pop(consumer());
  const delay_key a = queue.push_after(1s, "a");
  const delay_key b = queue.push_after(std::chrono::hours::max(), "b");
  const delay_key c = queue.push_after(2s, "c");
  BOOST_TEST(queue.reschedule_after(a, 9s));
  BOOST_TEST(queue.reschedule_at(b, start + 4s));
  BOOST_CHECK(queue.erase(c) == "c");
  run();
  CHECK_EACH(log, (strings{"4000 b", "9000 a"}));
}

BOOST_AUTO_TEST_CASE(a_stale_key_touches_nothing) {
  delay_queue<std::string> other(io);
  const delay_key foreign = other.push_after(1s, "other");
  const delay_key first = queue.push_after(1s, "a");
  BOOST_CHECK(!queue.erase(foreign));
  queue.erase(first);
  queue.push_after(1s, "b");
  for (const delay_key& stale : {first, foreign, delay_key()}) {
    BOOST_CHECK(!queue.erase(stale) && !queue.reschedule_after(stale, 0s) && !queue.expiry(stale));
  }
  BOOST_TEST(queue.size() == 1U);
}

BOOST_AUTO_TEST_CASE(close_ends_the_pops_and_keeps_the_values) {
  queue.push_after(2s, "b");
  queue.push_after(1s, "a");
  queue.async_pop(consumer());
  queue.close();
  queue.async_pop(consumer());
  run();
  CHECK_EACH(results, codes(2, error::stopped));
  std::string kept(100, 'k');
  BOOST_TEST(thrown_code([&] { queue.push_after(1s, std::move(kept)); }) ==
             error_code(error::stopped));
  BOOST_TEST(kept.size() == 100U);
  CHECK_EACH(queue.take_all(), (strings{"a", "b"}));
  BOOST_CHECK(queue.empty() && queue.is_closed());
}

BOOST_AUTO_TEST_CASE(values_need_only_move_and_destruction_aborts) {
  struct parcel {
    explicit parcel(int value) : held(std::make_unique<int>(value)) {}
    std::unique_ptr<int> held;
  };
  numbers got;
  {
    delay_queue<parcel> parcels(io);
    parcels.push_after(1s, parcel(7));
    for (int i = 0; i < 2; ++i) {
      parcels.async_pop([&](error_code ec, std::optional<parcel> value) {
        results.push_back(ec);
        if (value) got.push_back(*value->held);
      });
    }
    const delay_queue<parcel> moved(std::move(parcels));
    run();
  }
  run();
  CHECK_EACH(results, (codes{ok, aborted}));
  CHECK_EACH(got, numbers{7});
}

BOOST_FIXTURE_TEST_CASE(a_key_names_nothing_in_a_later_queue, virtual_context) {
  std::optional<delay_queue<int>> queue;
  delay_key old = queue.emplace(io).push_after(1s, 0);
  for (int i = 0; i < 100; ++i) {
    const delay_key key = queue.emplace(io).push_after(1s, i);
    BOOST_TEST(!queue->erase(std::exchange(old, key)));
  }
}

BOOST_FIXTURE_TEST_CASE(keys_stay_stale_once_their_memory_is_gone_or_reused, virtual_context) {
  delay_queue<int> queue(io);
  std::vector<delay_key> keys;
  const auto live = [&](const delay_key& key) { return queue.expiry(key).has_value(); };
  for (int round = 0; round < 2; ++round) {
    for (int i = 0; i < 20'000; ++i) keys.push_back(queue.push_after(1s, i));
    BOOST_TEST(std::ranges::count_if(keys, live) == 20'000);
    BOOST_TEST(queue.take_all().size() == 20'000U);
    BOOST_TEST(std::ranges::count_if(keys, live) == 0);
  }
}

BOOST_FIXTURE_TEST_CASE(a_value_may_use_its_key_while_the_queue_is_destroyed, virtual_context) {
  auto queue = std::make_unique<delay_queue<std::shared_ptr<void>>>(io);
  delay_key key;
  int found_gone = 0;
  const auto erase = [&, &owner = *queue](void*) { found_gone += owner.erase(key) ? 0 : 1; };
  key = queue->push_after(1s, std::shared_ptr<void>(nullptr, erase));
  queue.reset();
  BOOST_TEST(found_gone == 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_CASE(consumers_elsewhere_are_sent_for_only_in_turn, virtual_context) {
  asio::io_context other;
  delay_queue<int> queue(io);
  std::array<asio::cancellation_signal, 100> signals;
  numbers served;
  for (std::size_t i = 0; i < signals.size(); ++i) {
    const auto handler = [&served, i](error_code ec, int value) {
      if (!ec) served.push_back((100 * static_cast<int>(i)) + value);
    };
    queue.async_pop(
        asio::bind_cancellation_slot(signals.at(i).slot(), asio::bind_executor(other, handler)));
  }
  advance(1500us);
  for (const int value : {1, 2}) queue.push_after(0s, value);
  poll();
  // The first one's value goes to the next in line.
  signals[0].emit(asio::cancellation_type::terminal);
  queue.push_after(1s, 3);
  run();
  BOOST_TEST(other.poll() == 4U);
  CHECK_EACH(served, (numbers{101, 202, 303}));
  queue.close();
  poll();
  BOOST_TEST(other.poll() == 96U);
}

BOOST_FIXTURE_TEST_CASE(a_pop_outlasts_the_removal_of_the_last_value, virtual_context) {
  delay_queue<int> queue(io);
  numbers got;
  const delay_key only = queue.push_after(1s, 1);
  queue.async_pop([&](error_code, int value) { got = {value, elapsed_ms()}; });
  poll();
  queue.erase(only);
  run_virtual_for(io, 5s);
  BOOST_TEST((got.empty() && pending() == 1));
  const delay_key first = queue.push_after(1s, 2);
  queue.push_after(1s, 3);
  // Among equal deadlines, a rescheduled value goes last.
  queue.reschedule_after(first, 1s);
  run();
  CHECK_EACH(got, (numbers{3, 6000}));
}

BOOST_AUTO_TEST_SUITE_END()
