// task_scheduler: timed functions, for code that has no event loop of its own.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/task_scheduler.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <future>
#include <iostream>
#include <stdexcept>
#include <string>

namespace asio = boost::asio;
using namespace std::chrono_literals;

int main() {
  // [scheduler_one_off]
  tickwheel::task_scheduler tasks;  // Owns a thread. Give it an executor to use yours instead.
  tasks.schedule_after(10ms, [] { std::cout << "ran once\n"; });

  const tickwheel::task_handle alarm = tasks.schedule_after(1h, [] { std::cout << "alarm\n"; });
  const bool prevented = alarm.cancel();
  // [/scheduler_one_off]

  // [scheduler_future]
  auto answer = tasks.submit_after(20ms, [] { return 6 * 7; });
  const int value = answer.result.get();  // Throws what the task threw.
  // [/scheduler_future]
  std::cout << "the answer is " << value << '\n';
  if (prevented) std::cout << "the alarm was cancelled in time\n";

  // [scheduler_periodic]
  std::promise<void> finished;
  tasks.schedule_at_fixed_rate(0ms, 20ms, [&, run = 0](const tickwheel::task_handle& self) mutable {
    std::cout << "periodic run " << ++run << '\n';
    if (run < 3) return;
    self.cancel();
    finished.set_value();
  });
  // [/scheduler_periodic]
  finished.get_future().wait();

  // An exception is logged as a warning, and harms no other task.
  tasks.schedule_after(10ms, [] { throw std::runtime_error("the disk is full"); });

  // [scheduler_coroutine]
  auto report = tasks.submit_after(10ms, []() -> asio::awaitable<std::string> {
    co_await tickwheel::async_sleep(10ms, asio::use_awaitable);
    co_return "still running";
  });
  std::cout << report.result.get() << '\n';
  // [/scheduler_coroutine]

  // [scheduler_stop]
  tasks.schedule_after(24h, [] { std::cout << "tomorrow\n"; });
  const std::vector<tickwheel::task_handle> unrun = tasks.stop();
  std::cout << "stopped with " << unrun.size() << " task never run\n";
  // [/scheduler_stop]
}
