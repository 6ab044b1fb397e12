// Walking an expiring_map, closing it, get-or-create, and the cause of a removal.

#include <tickwheel/expiring_map.hpp>

#include "support/fixture.hpp"

#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#endif

BOOST_AUTO_TEST_SUITE(map_members_tests)

namespace {

using counts = expiring_map<std::string, int>;

struct logged_map : virtual_context {
  counts make(const map_capacity& capacity = {}) {
    return {io, 1s,
            [this](const std::string& key, int value, removal_cause cause) {
              log.push_back(std::to_string(elapsed_ms()) + " " + key + std::to_string(value) +
                            (cause == removal_cause::evicted ? " evicted" : " expired"));
            },
            capacity};
  }

  static strings contents(const counts& of) {
    strings all;
    of.for_each([&](const auto& key, auto& value) { all.push_back(key + std::to_string(value)); });
    std::ranges::sort(all);
    return all;
  }

  /// Three live entries, and one that has expired while the loop stood still.
  void fill() {
    map.insert_or_assign("stale", 0, 10ms);
    int value = 0;
    for (const char* key : {"a", "b", "c"}) map.insert_or_assign(key, ++value);
    wheel.advance(10ms);
  }

  strings log;
  counts map = make();
};

struct counted_hash {
  std::size_t operator()(int key) const {
    ++calls;
    return std::hash<int>()(key);
  }

  static inline int calls = 0;
};

struct counted_value {
  counted_value(int& built, int own) : number(own) { ++built; }

  int number;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(members, logged_map)

BOOST_AUTO_TEST_CASE(for_each_visits_the_live_entries_and_renews_none) {
  fill();
  map.for_each([](const auto& /*key*/, auto& value) { value *= 10; });
  CHECK_EACH(contents(map), (strings{"a10", "b20", "c30"}));
  run();
  CHECK_EACH(log, (strings{"10 stale0 expired", "1000 a10 expired", "1000 b20 expired",
                           "1000 c30 expired"}));
}

BOOST_AUTO_TEST_CASE(erase_if_removes_live_entries_without_the_callback) {
  fill();
  BOOST_TEST(map.erase_if([](const std::string& /*key*/, int value) { return value != 2; }) == 2U);
  CHECK_EACH(contents(map), strings{"b2"});
  poll();
  BOOST_TEST(map.erase_if([](const auto&, const auto&) { return true; }) == 1U);
  BOOST_TEST(pending() == 0U);
  CHECK_EACH(log, strings{"10 stale0 expired"});
}

BOOST_AUTO_TEST_CASE(a_visitor_may_erase_replace_and_add) {
  fill();
  strings seen;
  map.for_each([&](const std::string& key, int /*value*/) {
    map.insert_or_assign(key, 9);
    for (const char* other : {"a", "b", "c"}) {
      if (other != key) map.erase(other);
    }
    for (int i = 0; i < 10'000; ++i) map.insert_or_assign(std::to_string(i), i);
    seen.push_back(key);
  });
  BOOST_TEST_REQUIRE(seen.size() == 1U);
  BOOST_TEST(*map.find(seen[0]) == 9);
  BOOST_TEST(contents(map).size() == 10'001U);
}

BOOST_AUTO_TEST_CASE(an_entry_that_expires_during_a_walk_is_not_visited) {
  fill();
  int visits = 0;
  map.for_each([&](const auto&, auto&) {
    ++visits;
    wheel.advance(1s);
  });
  BOOST_TEST(visits == 1);
}

BOOST_AUTO_TEST_CASE(a_predicate_may_erase_its_own_entry_or_throw) {
  fill();
  BOOST_TEST(map.erase_if([&](const auto& key, int) { return key == "a" && map.erase(key); }) ==
             0U);
  int asked = 0;
  const auto second_throws = [&](const auto&, int) {
    if (++asked == 2) throw std::runtime_error("predicate");
    return true;
  };
  CHECK_THROWS_WITH(map.erase_if(second_throws), std::runtime_error, "predicate");
  BOOST_TEST(contents(map).size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_visitor_or_a_destructor_may_destroy_the_map) {
  using owners = expiring_map<int, std::shared_ptr<void>>;
  const std::vector<std::function<void(std::unique_ptr<owners>&)>> ways{
      [](auto& doomed) { doomed->for_each([&](int, auto&) { doomed.reset(); }); },
      [](auto& doomed) { doomed->erase_if([](int, auto&) { return true; }); },
      [](auto& doomed) { doomed->erase(1); },
      [](auto& doomed) { doomed->clear(); },
      [](auto& doomed) { BOOST_TEST(doomed->insert_or_assign(1, nullptr) == nullptr); },
      [](auto& doomed) { BOOST_TEST(doomed->insert_or_assign(1, nullptr, 0s) == nullptr); }};
  for (const auto& way : ways) {
    auto doomed = std::make_unique<owners>(io, 1s);
    int destroyed = 0;
    for (int key = 0; key < 3; ++key) {
      doomed->insert_or_assign(key, std::shared_ptr<void>(nullptr, [&](void*) {
                                 ++destroyed;
                                 doomed.reset();
                               }));
    }
    way(doomed);
    BOOST_TEST((doomed == nullptr && destroyed == 3 && pending() == 0));
  }
}

BOOST_AUTO_TEST_CASE(close_returns_the_live_entries_and_lets_run_end) {
  fill();
  BOOST_TEST(!map.is_closed());
  auto rest = map.close();
  std::ranges::sort(rest);
  BOOST_CHECK((rest == std::vector<std::pair<std::string, int>>{{"a", 1}, {"b", 2}, {"c", 3}}));
  BOOST_TEST(map.insert_or_assign("a", 4) == nullptr);
  BOOST_TEST(map.find_or_emplace("a", 4) == nullptr);
  BOOST_TEST((map.is_closed() && map.empty() && map.close().empty()));
  CHECK_EACH(log, strings{"10 stale0 expired"});
  BOOST_TEST(pending() == 0U);
  io.run();
  BOOST_TEST(log.size() == 1U);
}

BOOST_AUTO_TEST_CASE(close_hands_over_what_was_evicted_before_it_returns) {
  map = make({.max_size = 1, .when_full = when_full::evict});
  for (const char* key : {"a", "b", "c"}) map.insert_or_assign(key, 1);
  BOOST_TEST(map.close().size() == 1U);
  CHECK_EACH(log, (strings{"0 a1 evicted", "0 b1 evicted"}));
}

BOOST_AUTO_TEST_CASE(a_callback_that_throws_in_close_loses_no_other_entry) {
  int callbacks = 0;
  expiring_map<int, int> cache(io, 1s, [&](int, int) {
    if (++callbacks == 1) throw std::runtime_error("callback");
  });
  for (int key = 0; key < 5; ++key) cache.insert_or_assign(key, key, key < 3 ? 1s : 1h);
  wheel.advance(1s);
  CHECK_THROWS_WITH(cache.close(), std::runtime_error, "callback");
  BOOST_TEST(cache.close().size() == 2U);
  BOOST_TEST((callbacks == 3 && pending() == 0));
}

BOOST_AUTO_TEST_CASE(every_callback_may_close_the_map) {
  constexpr std::size_t count = 50'000;
  std::size_t saved = 0;
  expiring_map<std::size_t, int> cache(io, 1s, [&](std::size_t, int) {
    const std::size_t returned = cache.close().size();
    saved += 1 + returned;
  });
  for (std::size_t key = 0; key < count; ++key) cache.insert_or_assign(key, 0, key < 9 ? 1h : 1s);
  run();
  BOOST_TEST((saved == count && pending() == 0));
}

BOOST_AUTO_TEST_CASE(a_callback_may_destroy_the_map_in_close) {
  std::optional<counts> doomed;
  doomed.emplace(io, 1s, [&](const std::string&, int) { doomed.reset(); });
  for (const char* key : {"a", "b"}) doomed->insert_or_assign(key, 1, 0s);
  BOOST_TEST(doomed->close().empty());
  BOOST_TEST((!doomed && pending() == 0));
}

BOOST_AUTO_TEST_CASE(it_keeps_the_hasher_that_it_made) {
  struct seeded {
    std::size_t operator()(int key) const { return static_cast<std::size_t>(key) + seed; }
    std::size_t seed = static_cast<std::size_t>(++counted_hash::calls);
  };
  expiring_map<int, int, seeded> first(io, 1s);
  for (int key = 0; key < 100; ++key) first.insert_or_assign(key, key);
  const auto moved = std::move(first);
  for (int key = 0; key < 100; ++key) BOOST_TEST_REQUIRE(moved.contains(key));
}

BOOST_AUTO_TEST_CASE(it_can_be_given_its_hasher_and_its_comparison) {
  const auto hash = [base = 10](int key) { return static_cast<std::size_t>(key % base); };
  const auto equal = [base = 10](int a, int b) { return a % base == b % base; };
  expiring_map<int, int, decltype(hash), decltype(equal)> digits(io, 1s, nullptr, {}, hash, equal);
  for (int key = 0; key < 100; ++key) digits.insert_or_assign(key, key);
  BOOST_TEST((digits.size() == 10 && *digits.find(3) == 93));
}

#if !defined(_WIN32) && !defined(BOOST_ASSERT_IS_VOID)
BOOST_AUTO_TEST_CASE(a_second_thread_in_the_map_fails_an_assertion_that_says_why) {
  std::array<int, 2> ends{};
  BOOST_TEST_REQUIRE(::pipe(ends.data()) == 0);
  const pid_t child = ::fork();
  BOOST_TEST_REQUIRE(child >= 0);
  if (child == 0) {
    ::dup2(ends[1], STDERR_FILENO);
    static_cast<void>(std::signal(SIGABRT, [](int) { ::_exit(1); }));
    virtual_context own;
    counts shared(own.io, 1s, [&](const std::string&, int) {
      std::thread([&] { shared.touch("b"); }).join();
      ::_exit(0);
    });
    shared.insert_or_assign("a", 1);
    own.run();
    ::_exit(0);
  }
  ::close(ends[1]);
  asio::posix::stream_descriptor from_child(io, ends[0]);
  std::string message;
  error_code end_of_file;
  asio::read(from_child, asio::dynamic_buffer(message), end_of_file);
  ::waitpid(child, nullptr, 0);
  BOOST_TEST(message.find("two threads are inside one expiring_map") != std::string::npos);
}
#endif

BOOST_AUTO_TEST_CASE(keys_and_values_need_only_be_movable) {
  expiring_map<std::unique_ptr<int>, std::unique_ptr<int>> boxes(io, 1s);
  BOOST_TEST(**boxes.find_or_emplace(std::make_unique<int>(1), std::make_unique<int>(2)) == 2);
  const auto rest = boxes.close();
  BOOST_TEST((rest.size() == 1 && *rest[0].first == 1 && *rest[0].second == 2));
  auto value = std::make_unique<int>(3);
  BOOST_TEST(boxes.insert_or_assign(nullptr, std::move(value)) == nullptr);
  BOOST_TEST((value != nullptr));  // NOLINT(bugprone-use-after-move): that is the promise.
}

BOOST_AUTO_TEST_CASE(find_or_emplace_hashes_once_and_builds_only_what_is_absent) {
  expiring_map<int, counted_value, counted_hash> values(io, 1s);
  int built = 0;
  counted_hash::calls = 0;
  const counted_value* const first = values.find_or_emplace(7, built, 1);
  BOOST_TEST((built == 1 && counted_hash::calls == 1));
  BOOST_TEST(values.find_or_emplace(7, built, 2) == first);
  BOOST_TEST(values.touch_or_emplace(7, built, 2) == first);
  BOOST_TEST((first->number == 1 && built == 1 && counted_hash::calls == 3));
}

BOOST_AUTO_TEST_CASE(only_touch_or_emplace_renews) {
  const std::string found = "found";
  for (int i = 0; i < 2; ++i) {
    ++*map.find_or_emplace(found);
    ++*map.touch_or_emplace(std::string("touched"));
    pass(400ms);
  }
  run();
  CHECK_EACH(log, (strings{"1000 found2 expired", "1400 touched2 expired"}));
}

BOOST_AUTO_TEST_CASE(find_or_emplace_takes_an_expired_entry_for_absent_and_obeys_the_cap) {
  map = make({.max_size = 1});
  map.find_or_emplace("a", 1);
  BOOST_TEST(map.find_or_emplace("b", 2) == nullptr);
  BOOST_TEST(*map.find_or_emplace("a", 3) == 1);
  wheel.advance(1s);
  BOOST_TEST(*map.find_or_emplace("a", 4) == 4);
  run();
  CHECK_EACH(log, (strings{"1000 a1 expired", "2000 a4 expired"}));
}

BOOST_AUTO_TEST_CASE(a_value_that_fails_to_build_leaves_nothing) {
  expiring_map<int, std::string> texts(io, 1s);
  BOOST_CHECK_THROW(texts.find_or_emplace(1, std::string(), 5U, 1U), std::out_of_range);
  BOOST_TEST((texts.empty() && pending() == 0));
}

BOOST_AUTO_TEST_CASE(the_callback_can_tell_an_eviction_from_an_expiry) {
  map = make({.max_size = 1, .when_full = when_full::evict});
  map.insert_or_assign("a", 1);
  map.insert_or_assign("b", 2, 1500us);
  // Expired, though its tick has not come.
  advance(1500us);
  map.insert_or_assign("c", 3);
  run();
  CHECK_EACH(log, (strings{"1 a1 evicted", "1 b2 expired", "1002 c3 expired"}));
}

BOOST_AUTO_TEST_CASE(the_callback_can_see_that_its_key_has_come_back) {
  strings gone;
  counts online(io, 1s, [&](const std::string& key, int value) {
    if (!online.contains(key)) gone.push_back(key + std::to_string(value));
  });
  online.insert_or_assign("a", 1);
  wheel.advance(1s);
  online.touch_or_emplace("a", 2);
  run();
  CHECK_EACH(gone, strings{"a2"});
}

BOOST_AUTO_TEST_CASE(a_callback_that_fits_both_ways_gets_no_cause) {
  numbers arguments;
  counts variadic(io, 1s, [&](auto&&... all) { arguments.push_back(sizeof...(all)); });
  counts none(io, 1s, {});
  counts empty(io, 1s, std::function<void(std::string, int, removal_cause)>());
  for (counts* each : {&variadic, &none, &empty}) each->insert_or_assign("a", 1);
  run();
  CHECK_EACH(arguments, numbers{2});
  BOOST_TEST((none.empty() && empty.empty()));
}

BOOST_AUTO_TEST_CASE(an_entry_with_no_time_to_live_evicts_nobody) {
  map = make({.max_size = 2, .when_full = when_full::evict});
  wheel.advance(500us);
  map.insert_or_assign("a", 1);
  map.insert_or_assign("before", 2, 0s);
  map.insert_or_assign("b", 3);
  BOOST_TEST(*map.insert_or_assign("after", 4, -1s) == 4);
  BOOST_TEST(log.empty());
  poll();
  CHECK_EACH(log, (strings{"0 before2 expired", "0 after4 expired"}));
  CHECK_EACH(contents(map), (strings{"a1", "b3"}));
}

BOOST_AUTO_TEST_CASE(but_it_replaces_its_own_key) {
  map.insert_or_assign("a", 1);
  BOOST_TEST(*map.insert_or_assign("a", 2, 0s) == 2);
  BOOST_TEST(!map.contains("a"));
  run();
  CHECK_EACH(log, strings{"0 a2 expired"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
