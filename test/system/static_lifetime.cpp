// Tools that outlive `main`, in a program that logs. Passes if it exits cleanly. Both schedulers
// warn of dropped tasks, one before spdlog's default logger is destroyed, and one after.

#include <tickwheel/delay_queue.hpp>
#include <tickwheel/expiring_map.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/task_scheduler.hpp>
#include <tickwheel/wheel_timer.hpp>

#include <spdlog/spdlog.h>

using namespace std::chrono_literals;

namespace {

std::unique_ptr<tickwheel::task_scheduler> made_later;
tickwheel::task_scheduler housekeeping;
TICKWHEEL_ASIO_NAMESPACE::io_context io;
tickwheel::wheel_timer timer(io, 1h);
tickwheel::delay_queue<int> queue(io);
tickwheel::expiring_map<int, int> sessions(io, 1h);
tickwheel::idle_reaper reaper(io, {.all_idle = 1h});
tickwheel::idle_watch watch;

}  // namespace

int main() {
  spdlog::info("started");
  housekeeping.schedule_at_fixed_rate(1h, 1h, [] {});
  made_later = std::make_unique<tickwheel::task_scheduler>();
  for (int i = 0; i < 2; ++i) made_later->schedule_after(1h, [] {});
  timer.async_wait([](TICKWHEEL_SYSTEM_NAMESPACE::error_code /*ec*/) {});
  queue.push_after(1h, 1);
  sessions.insert_or_assign(1, 1);
  watch = reaper.watch([](tickwheel::idle_event /*event*/) {});
  io.poll();
}
