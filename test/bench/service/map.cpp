// An expiring_map beside an unordered_map with a steady_timer in each entry.

#include "support/asio_loop.hpp"
#include "support/heap.hpp"

#include <tickwheel/expiring_map.hpp>

#include <unordered_map>

namespace bench {
namespace {

constexpr auto time_to_live = 30min;

class map_of_timers {
 public:
  map_of_timers(asio::io_context& io, std::chrono::minutes /*time_to_live*/) : io_(io) {}

  void insert_or_assign(std::uint64_t key, std::uint64_t value) {
    renew(key, entries_.try_emplace(key, value, steady_timer(io_)).first->second);
  }

  bool touch(std::uint64_t key) {
    const auto found = entries_.find(key);
    if (found != entries_.end()) renew(key, found->second);
    return found != entries_.end();
  }

  std::optional<std::uint64_t> take(std::uint64_t key) {
    const auto node = entries_.extract(key);
    return node ? std::optional(node.mapped().first) : std::nullopt;
  }

  [[nodiscard]] bool contains(std::uint64_t key) const { return entries_.contains(key); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

 private:
  using entry = std::pair<std::uint64_t, steady_timer>;

  void renew(std::uint64_t key, entry& own) {
    own.second.expires_after(time_to_live);
    own.second.async_wait([this, key](error_code ec) {
      if (!ec) entries_.erase(key);
    });
  }

  asio::io_context& io_;
  std::unordered_map<std::uint64_t, entry> entries_;
};

template <class Map>
figures use_map(std::size_t count) {
  // Scattered, as session ids are.
  const auto key_of = [](std::uint64_t n) { return n * 0x9e37'79b9'7f4a'7c15; };
  const script picks = at_random(count, scaled(500'000));
  asio::io_context io(1);
  const std::size_t before = heap_bytes();
  Map map(io, time_to_live);
  for (std::size_t i = 0; i < count; ++i) map.insert_or_assign(key_of(i), i);
  figures result{{"bytes", per(heap_bytes() - before, count)}};
  const auto time = [&](auto operation) {
    std::size_t hits = 0;
    const double spent = cpu_ns([&] {
      for (const step next : picks) {
        if (operation(key_of(next.timer)) && ++hits % 256 == 0) io.poll();
      }
    });
    check(hits == picks.size() && map.size() == count, "every entry was found, and none expired");
    return per(spent, hits);
  };
  io.poll();
  result["find"] = time([&](std::uint64_t key) { return map.contains(key); });
  result["find_absent"] = time([&](std::uint64_t key) { return !map.contains(key + 1); });
  result["touch"] = time([&](std::uint64_t key) { return map.touch(key); });
  result["replace"] = time([&](std::uint64_t key) {
    const std::optional<std::uint64_t> value = map.take(key);
    if (value) map.insert_or_assign(key, *value);
    return value.has_value();
  });
  return result;
}

/// The most CPU time, in milliseconds, that any 16 calls in a row took. Reading that clock costs
/// more than a call.
template <std::invocable<std::uint64_t> Call>
double longest_ms(std::size_t count, Call call) {
  double longest = 0;
  for (std::uint64_t n = 0; n < count;) {
    longest = std::max(longest, cpu_ns([&] {
                         for (const auto end = std::min(n + 16, count); n < end; ++n) call(n);
                       }));
  }
  return longest / 1e6;
}

figures longest_calls(std::size_t count) {
  asio::io_context io(1);
  tickwheel::expiring_map<std::uint64_t, std::uint64_t> map(io, time_to_live);
  figures result;
  result["growing_ms"] = longest_ms(count, [&](std::uint64_t n) { map.insert_or_assign(n, n); });
  result["churning_ms"] = longest_ms(2 * count, [&](std::uint64_t n) {
    map.erase(n);
    map.insert_or_assign(count + n, n);
  });
  check(map.size() == count, "the size stayed the same");
  result["shrinking_ms"] = longest_ms(count, [&](std::uint64_t n) { map.erase((2 * count) + n); });
  check(map.empty(), "every entry was erased");
  return result;
}

const suite registered([] {
  using ours = tickwheel::expiring_map<std::uint64_t, std::uint64_t>;
  add("map/steady_timer", million, use_map<map_of_timers>, 3);
  add("map/expiring_map", million, use_map<ours>, 3);
  add("map/expiring_map", 10 * million, use_map<ours>);
  add("map/longest_call", million, longest_calls, 3);
  add("map/longest_call", 10 * million, longest_calls, 3);
});

}  // namespace
}  // namespace bench
