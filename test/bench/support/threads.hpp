#pragma once

#include "support/harness.hpp"

#include <algorithm>
#include <latch>
#include <thread>

namespace bench {

/// Runs `work(index)` on `count` new threads that start together, and returns the wall time.
template <class Work>
double wall_ns_on(std::size_t count, Work work) {
  std::latch ready(static_cast<std::ptrdiff_t>(count));
  std::vector<time_point> started(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      ready.arrive_and_wait();
      started[index] = steady::now();
      work(index);
    });
  }
  threads.clear();
  return to_ns(steady::now() - std::ranges::min(started));
}

}  // namespace bench
