// Source that the first release accepted and the second did not. It is only compiled: against the
// first release, to show that it is such source, and against today's headers.

#include <tickwheel/lateness_histogram.hpp>
#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/wheel_options.hpp>

#include <spdlog/fmt/chrono.h>
#include <spdlog/spdlog.h>

#include <atomic>

using namespace std::chrono_literals;

void log_the_tick(const tickwheel::wheel_options& options) {
  spdlog::debug("{0} is {0:%Q} nanoseconds", options.tick);
}

void set_the_tick(tickwheel::wheel_options& options, int count,
                  const std::atomic<std::chrono::nanoseconds>& shared) {
  using tick_type = decltype(options.tick);
  options.tick = tick_type(count);
  options.tick = tick_type{1000};
  options.tick = shared;
  options = {.tick = shared};
}

std::uint64_t count_punctual(const tickwheel::lateness_histogram& lateness,
                             const std::atomic<std::chrono::nanoseconds>& bound) {
  return lateness.count_within(bound);
}

void schedule_with_braces(tickwheel::task_scheduler& tasks) {
  tasks.schedule_at_fixed_rate(0s, 1min, [] {}, {});
  tasks.schedule_at_fixed_rate({}, 1min, [] {}, {});
}
