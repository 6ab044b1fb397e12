#pragma once

// Arm, re-arm, cancel and burst expiry on one population.

#include "support/heap.hpp"
#include "support/phases.hpp"

#include <memory>

namespace bench {

template <event_loop Loop>
figures life_cycle(std::size_t count) {
  // A small population goes through the short phases many times.
  const std::size_t rounds = std::max<std::size_t>(1, scaled(200'000) / count);
  const std::size_t bursts = std::min<std::size_t>(rounds, 5);
  const std::size_t sample = std::min(count, million);
  const delays window = burst_window(sample);
  const script everyone = in_order(count, count);
  const std::size_t portion = scaled(100'000);
  const script drawn = at_random(count, 7 * portion);
  const steps picks = drawn;
  const script victims = shuffled(count, sample);
  const script due = shuffled(count, sample, window);
  figures result;

  std::unique_ptr<Loop> loop;
  for (std::size_t round = 0; round < rounds; ++round) {
    loop.reset();
    const std::size_t before = heap_bytes();
    loop = std::make_unique<Loop>(count);
    result["arm"] += per(cpu_ns([&] { arm_all(*loop, everyone); }), count * rounds);
    // Later rounds reuse blocks that the allocator caches, and counts as in use.
    if (round == 0) result["bytes"] = per(heap_bytes() - before, count);
    check_pending(*loop, count);
  }

  result["rearm"] = rearm_ns(*loop, picks.first(5 * portion));

  const std::size_t allocated = allocations();
  rearm_all(*loop, picks.subspan(5 * portion, portion));
  const std::size_t warm_allocations = allocations() - allocated;
  result["allocations"] = per(warm_allocations, portion);

  result["rearm_poll_each"] = rearm_ns(*loop, picks.last(portion), 1);

  for (std::size_t round = 0; round < rounds; ++round) {
    if (round != 0) arm_all(*loop, victims);
    result["cancel"] += per(cpu_ns([&] { cancel_all(*loop, victims); }), sample * rounds);
    check_pending(*loop, count - sample);
  }

  for (std::size_t round = 0; round < bursts; ++round) {
    burst(*loop, due, window,
          [&](auto expire) { result["expire"] += per(cpu_ns(expire), sample * bursts); });
  }
  return result;
}

template <event_loop Loop>
void add_life_cycle(const std::string& peer) {
  for (const std::size_t count : {1'000UL, 100'000UL, million, 10 * million}) {
    add("timers/" + peer, count, life_cycle<Loop>);
  }
}

}  // namespace bench
