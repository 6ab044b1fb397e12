#include <tickwheel/expiring_map.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/busy_context.hpp"

BOOST_AUTO_TEST_SUITE(expiring_map_tests)

namespace {

using table = expiring_map<std::string, std::unique_ptr<int>>;

struct mapping : virtual_context {
  using virtual_context::virtual_context;

  void open(const map_capacity& capacity) {
    map.emplace(
        io, 1s,
        [this](const std::string& key, const std::unique_ptr<int>& value) {
          log.push_back(std::to_string(elapsed_ms()) + " " + key + std::to_string(*value));
          on_expiry();
        },
        capacity);
  }

  bool put(const std::string& key, int value) {
    if (!map) open({});
    return map->insert_or_assign(key, std::make_unique<int>(value)) != nullptr;
  }

  std::optional<table> map;
  strings log;
  std::function<void()> on_expiry = [] {};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(maps, mapping)

BOOST_AUTO_TEST_CASE(each_entry_leaves_once_in_one_way) {
  for (const char* key : {"taken", "erased", "replaced", "touched"}) put(key, 1);
  map->insert_or_assign("own", std::make_unique<int>(1), 1min);
  pass(400ms);
  BOOST_TEST(*map->take(std::string_view("taken")).value() == 1);
  BOOST_TEST((map->erase("erased") && !map->erase("erased") && !map->take("taken")));
  put("replaced", 2);
  pass(100ms);
  BOOST_TEST((map->touch("touched") && map->touch("own") && !map->touch("absent")));
  BOOST_TEST(**map->find("replaced") == 2);
  BOOST_TEST(map->size() == 3U);
  run();
  CHECK_EACH(log, (strings{"1400 replaced2", "1500 touched1", "60500 own1"}));
  BOOST_TEST((map->empty() && pending() == 0));
}

BOOST_AUTO_TEST_CASE(an_expired_entry_is_gone_before_the_loop_has_run) {
  put("a", 1);
  put("b", 1);
  wheel.advance(1s - 1ns);
  BOOST_TEST(map->contains("a"));
  wheel.advance(1ns);
  BOOST_TEST((!map->find("a") && !map->touch("a") && !map->take("a") && !map->erase("a")));
  put("a", 2);
  map->clear();
  BOOST_TEST(log.empty());
  run();
  CHECK_EACH(log, (strings{"1000 a1", "1000 b1"}));
}

BOOST_AUTO_TEST_CASE(a_full_map_refuses_and_leaves_the_value) {
  open({.max_size = 1});
  put("a", 1);
  auto value = std::make_unique<int>(5);
  BOOST_TEST(map->insert_or_assign("b", std::move(value)) == nullptr);
  BOOST_TEST((value != nullptr));  // NOLINT(bugprone-use-after-move): that is the promise.
  BOOST_TEST(put("a", 2));
  wheel.advance(1s);
  BOOST_TEST(put("b", 3));
  run();
  CHECK_EACH(log, (strings{"1000 a2", "2000 b3"}));
}

BOOST_AUTO_TEST_CASE(or_evicts_the_least_recently_used) {
  open({.max_size = 2, .when_full = when_full::evict});
  put("a", 1);
  put("b", 1);
  map->touch("a");
  put("c", 1);
  BOOST_TEST((log.empty() && map->size() == 2 && !map->contains("b")));
  poll();
  CHECK_EACH(log, strings{"0 b1"});
}

BOOST_AUTO_TEST_CASE(the_callback_may_use_the_map_throw_or_destroy_it) {
  for (const char* key : {"a", "b", "c"}) put(key, 1);
  on_expiry = [&] {
    if (log.size() == 1) put("a", 2);
    if (log.size() == 2) throw std::runtime_error("callback");
    if (log.size() == 3) map.reset();
  };
  CHECK_THROWS_WITH(run(), std::runtime_error, "callback");
  run();
  CHECK_EACH(log, (strings{"1000 a1", "1000 b1", "1000 c1"}));
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(emptying_it_lets_run_return) {
  put("a", 1);
  table moved = std::move(*map);
  BOOST_TEST(moved.erase("a"));
  io.run();
  BOOST_TEST(log.empty());
}

BOOST_AUTO_TEST_CASE(bad_arguments_and_the_pending_cap_are_errors) {
  CHECK_THROWS_WITH(table(io, 0s), std::invalid_argument, "time to live is 0 ns");
  mapping full({.max_pending = 1});
  wheel_timer occupant(full.io, 1h);
  occupant.async_wait(asio::detached);
  BOOST_TEST(thrown_code([&] { full.put("a", 1); }) == error_code(error::too_many_timers));
  BOOST_TEST(full.map->empty());
}

BOOST_FIXTURE_TEST_CASE(it_keeps_time_on_a_busy_loop, busy_context) {
  expiring_map<int, steady_clock::time_point> busy(
      asio::make_strand(io), 1s, [&](int /*key*/, steady_clock::time_point due) { note_due(due); });
  for (int i = 0; i < 8000; ++i)
    busy.insert_or_assign(i, start + 100ms + (i * 10us), 100ms + (i * 10us));
  run_busy(300ms);
  BOOST_TEST((delivered == 8000 && early == 0));
  BOOST_TEST(worst_in_passes() <= 4);
}

BOOST_FIXTURE_TEST_CASE(a_replaced_value_may_erase_its_successor, virtual_context) {
  expiring_map<int, std::shared_ptr<void>> sessions(io, 1s);
  sessions.insert_or_assign(1, std::shared_ptr<void>(nullptr, [&](void*) { sessions.erase(1); }));
  BOOST_TEST(sessions.insert_or_assign(1, nullptr) == nullptr);
  BOOST_TEST(sessions.size() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
