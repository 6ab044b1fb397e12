// What it costs to know what is pending, and to follow the wall clock.

#include "service/probes.hpp"
#include "support/heap.hpp"
#include "support/paired.hpp"

#include <tickwheel/wall_timer.hpp>

#include <atomic>
#include <deque>
#include <thread>

namespace bench {
namespace {

method rearming(const char* name, std::size_t count, bool track_origins) {
  const auto loop = std::make_shared<asio_loop<wheel_timer>>(
      count, tickwheel::wheel_options{.track_origins = track_origins});
  return {name, [loop, picks = at_random(count, 256)] {
            const auto rearm_each = [&] {
              for (const step next : picks) loop->rearm(next);
            };
            return per(cpu_ns([&] { loop->turn(rearm_each); }), picks.size());
          }};
}

figures origins(std::size_t count) {
  return compare({rearming("bare", count, false), rearming("tracking", count, true)}, scaled(2000),
                 10);
}

figures describing(std::size_t count) {
  asio_loop<wheel_timer> loop(count, {.track_origins = true});
  for (const step next : shuffled(count, count)) loop.arm(next);
  probes<wheel_timer> beside(loop.io);
  std::atomic<bool> done = false;
  double call = 0;
  const std::jthread observer([&] {
    const time_point start = steady::now();
    check(!loop.service().describe_pending().empty(), "there is a description");
    call = to_ns(steady::now() - start);
    done = true;
  });
  figures result = beside.run_until([&] { return done.load(); });
  result["call"] = call;
  return result;
}

figures stepping(std::size_t count) {
  asio::io_context io(1);
  tally waits;
  std::deque<tickwheel::wall_timer> timers;
  for (const step next : shuffled(count, count)) {
    timers.emplace_back(io, 2h + next.delay()).async_wait(waits.handler());
  }
  probes<wheel_timer> beside(io);
  // The library's own view of the wall clock. The machine's is never set.
  tickwheel::detail::driver_of(io.get_executor()).core().wall().step(1h);
  const time_point end = steady::now() + 2s;
  return beside.run_until([&] { return steady::now() >= end; });
}

const suite registered([] {
  add("origins/rearm", 1000, origins, 3);
  add("stall_describe/wheel_timer", million, describing, 3);
  add("stall_step/wheel_timer", million, stepping, 3);
});

}  // namespace
}  // namespace bench
