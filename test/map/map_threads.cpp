// An expiring_map on a context that several threads run.

#include <tickwheel/expiring_map.hpp>

#include "support/fixture.hpp"

#include <thread>

BOOST_AUTO_TEST_SUITE(map_threads_tests)

BOOST_AUTO_TEST_CASE(without_a_strand_callbacks_come_one_at_a_time_and_may_use_the_map) {
  constexpr int count = 10'000;
  asio::io_context io;
  int callbacks = 0;
  expiring_map<int, std::string> map(io, 1ms, [&](int key, std::string value) {
    if (++callbacks % 100 == 0) std::this_thread::yield();
    if (key < count) map.insert_or_assign(key + count, std::move(value), (key % 3) * 1ms);
  });
  for (int key = 0; key < count; ++key) map.insert_or_assign(key, std::string(40, 'x'));
  run_on_threads(io, 4);
  BOOST_TEST(callbacks == 2 * count);
  BOOST_TEST(map.empty());
}

BOOST_AUTO_TEST_CASE(on_a_strand_each_entry_leaves_once_while_handlers_use_the_map) {
  constexpr int count = 5000;
  asio::io_context io;
  asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 20us});
  const auto strand = asio::make_strand(io);
  int left = 0;
  expiring_map<int, int> map(strand, 100us, [&](int, int) { ++left; },
                             {.max_size = 64, .when_full = when_full::evict});
  const std::function<void(int)> use = [&](int key) {
    map.insert_or_assign(key, key);
    map.touch(key - 1);
    if (key % 3 == 0 && map.erase(key - 2)) ++left;
    if (key < count) asio::post(strand, [&, key] { use(key + 1); });
  };
  asio::post(strand, [&] { use(1); });
  run_on_threads(io, 4);
  BOOST_TEST(left == count);
}

// One callback lets another thread run every other visit, and then ends in its own way.
BOOST_AUTO_TEST_CASE(visits_that_found_the_map_taken_are_not_lost) {
  const std::vector<std::function<void(asio::io_context&)>> endings{
      [](asio::io_context&) {}, [](asio::io_context& io) { io.stop(); },
      [](asio::io_context&) { throw std::runtime_error("callback"); }};
  for (const auto& ending : endings) {
    virtual_context c;
    int callbacks = 0;
    expiring_map<int, int> map(c.io, 1s, [&](int, int) {
      if (++callbacks != 2) return;
      std::thread([&] { c.io.poll(); }).join();
      BOOST_TEST(callbacks == 2);
      ending(c.io);
    });
    for (int key = 0; key < 10; ++key) map.insert_or_assign(key, key);
    try {
      c.advance(1s);
    } catch (const std::runtime_error&) {
      BOOST_TEST(&ending == &endings.back());
    }
    BOOST_TEST(callbacks == (&ending == &endings.front() ? 10 : 2));
    c.poll();
    BOOST_TEST((callbacks == 10 && c.pending() == 0));
  }
}

BOOST_AUTO_TEST_SUITE_END()
