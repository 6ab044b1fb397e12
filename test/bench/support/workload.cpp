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

script in_order(std::size_t population, std::size_t length, delays range) {
  return draw(1, length, range, [&](std::size_t i, auto& /*random*/) { return i % population; });
}

script at_random(std::size_t population, std::size_t length, delays range) {
  return draw(2, length, range,
              [&](std::size_t /*i*/, auto& random) { return random() % population; });
}

script shuffled(std::size_t population, std::size_t length, delays range) {
  std::vector<std::uint32_t> order(population);
  std::iota(order.begin(), order.end(), 0U);
  return draw(3, length, range, [&](std::size_t i, auto& random) {
    std::swap(order[i], order[i + (random() % (population - i))]);
    return order[i];
  });
}

}  // namespace bench
