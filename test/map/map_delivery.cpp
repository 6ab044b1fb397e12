// How a map's callbacks share a busy loop or strand.

#include <tickwheel/expiring_map.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/busy_context.hpp"
#include "support/failing_executor.hpp"

#include <deque>
#include <new>
#include <thread>

BOOST_AUTO_TEST_SUITE(map_delivery_tests)

// Each callback leaves the strand taken, so the rest pile up there, as on several threads.
BOOST_AUTO_TEST_CASE(a_map_keeps_time_when_its_callbacks_pile_up_on_a_strand) {
  static constexpr int count = 300;
  const auto worst_in_passes = [](const auto& start_tool) {
    busy_context c;
    const auto strand = asio::make_strand(c.io);
    const auto tool = start_tool(strand, [&](int delay) {
      c.note_due(c.start + (delay * 1ms));
      asio::post(strand, [] {});
    });
    c.run_busy(500ms);
    BOOST_TEST(c.delivered == count);
    return c.worst_in_passes();
  };
  const auto timers = [](const auto& strand, auto expired) {
    std::deque<wheel_timer> all;
    for (int i = 1; i <= count; ++i) {
      all.emplace_back(strand, i * 1ms).async_wait([=](error_code) { expired(i); });
    }
    return all;
  };
  const auto map = [](const auto& strand, auto expired) {
    expiring_map<int, int> entries(strand, 1h, [=](int key, int /*value*/) { expired(key); });
    for (int i = 1; i <= count; ++i) entries.insert_or_assign(i, i, i * 1ms);
    return entries;
  };
  BOOST_TEST(worst_in_passes(map) <= worst_in_passes(timers));
}

// Each callback takes a millisecond, in which the context goes on, as another thread would.
BOOST_FIXTURE_TEST_CASE(a_map_that_cannot_keep_up_does_not_flood_its_strand, virtual_context) {
  constexpr int population = 20;
  const auto strand = asio::make_strand(io);
  int callbacks = 0;
  std::optional<int> held_back_by;
  expiring_map<int, int> map(strand, 1ms, [&](int key, int value) {
    if (!held_back_by) map.insert_or_assign(key, value);
    if (++callbacks == 500) asio::post(strand, [&] { held_back_by = callbacks - 500; });
    wheel.advance(1ms);
    std::thread([&] { io.poll(); }).join();
  });
  for (int i = 0; i < population; ++i) map.insert_or_assign(i, i);
  run();
  BOOST_TEST(map.empty());
  BOOST_TEST(held_back_by.value() == 0);
}

BOOST_FIXTURE_TEST_CASE(entries_that_expire_as_they_are_inserted_starve_no_other, virtual_context) {
  constexpr int population = 1000;
  int callbacks = 0;
  int came_after = 0;
  expiring_map<int, int> map(ex, 1ms, [&](int key, int value) {
    ++callbacks;
    if (key == 0) came_after = callbacks;
    if (key != 0 && callbacks < 5 * population) map.insert_or_assign(key, value, 0s);
  });
  map.insert_or_assign(0, 0);
  for (int i = 1; i < population; ++i) map.insert_or_assign(i, i, 0s);
  advance(1ms);
  run();
  BOOST_TEST(came_after != 0);
  BOOST_TEST(came_after <= 2 * population);
}

BOOST_AUTO_TEST_CASE(no_callback_is_lost_if_the_executor_fails_to_take_one) {
  constexpr int count = 5;
  for (int nth = 1; nth <= count; ++nth) {
    virtual_context c;
    int until_failure = nth;
    int callbacks = 0;
    expiring_map<int, int> map(failing_executor{&c.io, &until_failure}, 1s,
                               [&](int /*key*/, int /*value*/) {
                                 ++callbacks;
                                 c.wheel.advance(20ms);  // A slice for each.
                               });
    for (int i = 0; i < count; ++i) map.insert_or_assign(i, i);
    c.wheel.advance(1s);
    BOOST_CHECK_THROW(c.poll(), std::bad_alloc);
    c.poll();
    BOOST_TEST(callbacks == count);
    BOOST_TEST(c.pending() == 0U);
  }
}

BOOST_AUTO_TEST_SUITE_END()
