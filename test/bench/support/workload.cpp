#include "support/workload.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace bench {
namespace {

template <class Pick>
script draw(unsigned seed, std::size_t count, delays range, Pick pick) {
  std::mt19937_64 random(seed);
  std::uniform_int_distribution<microseconds::rep> delay(range.least.count(), range.most.count());
  script drawn(count);
  for (std::size_t i = 0; i < count; ++i) {
    drawn[i] = {static_cast<std::uint32_t>(pick(i, random)),
                static_cast<std::uint32_t>(delay(random))};
  }
  return drawn;
}

}  // namespace

script in_order(std::size_t timers, std::size_t count, delays range) {
  return draw(1, count, range, [&](std::size_t i, auto& /*random*/) { return i % timers; });
}

script at_random(std::size_t timers, std::size_t count, delays range) {
  return draw(2, count, range, [&](std::size_t /*i*/, auto& random) { return random() % timers; });
}

script shuffled(std::size_t timers, std::size_t count, delays range) {
  std::vector<std::uint32_t> order(timers);
  std::iota(order.begin(), order.end(), 0U);
  return draw(3, count, range, [&](std::size_t i, auto& random) {
    std::swap(order[i], order[i + (random() % (timers - i))]);
    return order[i];
  });
}

}  // namespace bench
