// An idle_reaper over simulated connections, each of which is only its watch.

#include "support/asio_loop.hpp"
#include "support/heap.hpp"

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/run_virtual.hpp>

namespace bench {
namespace {

struct server {
  explicit server(const tickwheel::wheel_options& options)
      : service(asio::make_service<tickwheel::wheel_timer_service>(io, options)) {}

  void accept() {
    watches.push_back(reaper.watch([this, index = watches.size()](tickwheel::idle_event /*why*/) {
      watches[index].reset();
      ++reaped;
    }));
  }

  asio::io_context io{1};
  tickwheel::wheel_timer_service& service;
  tickwheel::idle_reaper reaper{io, {.all_idle = 30s}};
  std::vector<tickwheel::idle_watch> watches;
  std::size_t reaped = 0;
};

figures watch_and_touch(std::size_t count) {
  const script picks = at_random(count, scaled(2 * million));
  const std::size_t before = heap_bytes();
  server live({});
  live.watches.reserve(count);
  const double watching = cpu_ns([&] {
    for (std::size_t i = 0; i < count; ++i) live.accept();
    live.io.poll();
  });
  const std::size_t bytes = heap_bytes() - before;
  const double touching = cpu_ns([&] {
    for (const step next : picks) live.watches[next.timer].touch();
  });
  live.io.poll();
  check(live.reaper.size() == count && live.reaped == 0, "every connection is watched");
  return {{"bytes", per(bytes, count)},
          {"watch", per(watching, count)},
          {"touch", per(touching, picks.size())}};
}

/// Connections fall silent in random order, 50,000 a second of virtual time.
double reap_ns(std::size_t count) {
  server simulated({.virtual_time = true});
  for (std::size_t i = 0; i < count; ++i) simulated.accept();
  for (const step next : shuffled(count, count)) {
    simulated.service.advance(20us);
    simulated.watches[next.timer].touch();
  }
  const double spent = cpu_ns([&] { tickwheel::run_virtual(simulated.io); });
  check(simulated.reaped == count && simulated.reaper.size() == 0, "each was reaped once");
  return per(spent, count);
}

const suite registered([] {
  add("reaper/idle_reaper", million, [](std::size_t count) {
    figures result = watch_and_touch(count);
    result["reap"] = reap_ns(count);
    return result;
  });
});

}  // namespace
}  // namespace bench
