// An expiring_map as it grows and shrinks: what it holds, and what happens if allocation fails.

#include <tickwheel/expiring_map.hpp>

#include "support/counting_heap.hpp"
#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(map_allocation_tests)

namespace {

using number_map = expiring_map<int, int>;

constexpr std::size_t kilobyte = 1024;

/// The entries and the table each keep half a megabyte, and a slab or two.
constexpr std::size_t most_kept = 1400 * kilobyte;

/// By how much `call` changed the bytes in use, either way.
template <std::invocable Call>
std::size_t heap_change(Call call) {
  const std::size_t before = counting_heap::live_bytes();
  call();
  const std::size_t after = counting_heap::live_bytes();
  return std::max(before, after) - std::min(before, after);
}

int count_found(const number_map& map, int from, int to) {
  int found = 0;
  for (int key = from; key < to; ++key) {
    const int* const value = map.find(key);
    if (value != nullptr && *value == key) ++found;
  }
  return found;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(sizes, virtual_context)

BOOST_AUTO_TEST_CASE(a_small_map_takes_little_memory) {
  std::optional<number_map> map;
  const std::size_t before = counting_heap::live_bytes();
  map.emplace(io, 1s, [](int, int) {});
  const std::size_t empty = counting_heap::live_bytes() - before;
  for (int key = 0; key < 5; ++key) map->insert_or_assign(key, key);
  const std::size_t with_five = counting_heap::live_bytes() - before;
  BOOST_TEST(empty + sizeof(number_map) < kilobyte);
  BOOST_TEST(with_five < 2 * kilobyte);
}

BOOST_AUTO_TEST_CASE(it_grows_churns_and_shrinks_a_small_part_at_a_time) {
  constexpr int count = 100'000;
  number_map map(io, 1h);
  const std::size_t before = counting_heap::live_bytes();
  std::size_t largest = 0;
  const auto insert = [&](int key) {
    largest = std::max(largest, heap_change([&] { map.insert_or_assign(key, key); }));
  };
  const auto erase = [&](int key) {
    largest = std::max(largest, heap_change([&] { map.erase(key); }));
  };
  for (int key = 0; key < count; ++key) insert(key);
  BOOST_TEST(count_found(map, 0, 2 * count) == count);
  for (int key = 0; key < count; ++key) {
    erase(key);
    insert(count + key);
  }
  BOOST_TEST(count_found(map, 0, count) == 0);
  for (int left = count; left > 0; left -= count / 20) {
    BOOST_TEST_REQUIRE(count_found(map, count, count + left) == left);
    for (int key = left - (count / 20); key < left; ++key) erase(count + key);
  }
  BOOST_TEST(map.empty());
  BOOST_TEST(largest < 512 * kilobyte);
  BOOST_TEST(counting_heap::live_bytes() < before + most_kept);
}

BOOST_AUTO_TEST_CASE(a_poor_hash_makes_it_slow_and_no_less_right) {
  struct three_values {
    std::size_t operator()(int key) const { return static_cast<std::size_t>(key % 3); }
  };
  constexpr int count = 3000;
  expiring_map<int, int, three_values> map(io, 1h);
  for (int key = 0; key < count; ++key) map.insert_or_assign(key, key);
  BOOST_TEST(map.erase_if([](int key, int /*value*/) { return key % 7 != 0; }) == 2571U);
  int right = 0;
  for (int key = 0; key < count; ++key) right += map.erase(key) == (key % 7 == 0);
  BOOST_TEST((right == count && map.empty()));
}

BOOST_AUTO_TEST_CASE(every_way_of_emptying_it_gives_the_memory_back) {
  const std::vector<std::function<void(number_map&)>> ways{
      [&](number_map& /*map*/) { run(); }, [](number_map& map) { map.clear(); },
      [](number_map& map) { map.close(); },
      [](number_map& map) { map.erase_if([](int, int) { return true; }); }};
  for (const auto& way : ways) {
    number_map map(io, 1s);
    const std::size_t before = counting_heap::live_bytes();
    for (int key = 0; key < 30'000; ++key) map.insert_or_assign(key, key);
    way(map);
    BOOST_TEST(map.empty());
    BOOST_TEST(counting_heap::live_bytes() < before + most_kept);
  }
}

BOOST_AUTO_TEST_CASE(entries_expire_on_time_however_many_there_are) {
  for (const int count : {3, 32, 33, 34, 500}) {
    int on_time = 0;
    expiring_map<int, steady_clock::time_point> map(
        io, 1s, [&](int /*key*/, steady_clock::time_point due) { on_time += due == wheel.now(); });
    const auto life = [](int key) { return 10ms + milliseconds((key * 7919) % 300); };
    for (int key = 0; key < count; ++key) {
      map.insert_or_assign(key, wheel.now() + life(key), life(key));
    }
    pass(5ms);
    for (int key = 0; key < count; key += 2) *map.touch_or_emplace(key) += 5ms;
    run();
    BOOST_TEST(on_time == count);
  }
}

BOOST_AUTO_TEST_CASE(a_full_map_finds_an_expired_entry_without_sorting_them_all) {
  constexpr int count = 20'000;
  number_map map(io, 1h, nullptr, {.max_size = count});
  for (int key = 0; key < count; ++key) map.insert_or_assign(key, key);
  BOOST_TEST(map.insert_or_assign(count, count) == nullptr);
  wheel.advance(1h);
  BOOST_TEST(map.insert_or_assign(count, count) != nullptr);
  BOOST_TEST(map.size() == std::size_t{count});
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_changes_nothing) {
  constexpr int count = 7000;
  int expired = 0;
  number_map map(io, 1s, [&](int, int) { ++expired; });
  int failures = 0;
  for (int key = 0; key < count; ++key) {
    for (std::size_t nth = 1; !map.contains(key); ++nth) {
      counting_heap::fail_at(nth);
      try {
        map.insert_or_assign(key, key);
      } catch (const std::bad_alloc&) {
        ++failures;
        BOOST_TEST_REQUIRE((count_found(map, 0, count) == key && pending() == (key == 0 ? 0 : 1)));
      }
      counting_heap::fail_at(0);
    }
  }
  BOOST_TEST(failures > 20);
  // The table cannot shrink either.
  for (int key = 1; key < count; ++key) {
    counting_heap::fail_at(1);
    const bool erased = map.erase(key);
    counting_heap::fail_at(0);
    BOOST_TEST_REQUIRE(erased);
  }
  run();
  BOOST_TEST(expired == 1);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
