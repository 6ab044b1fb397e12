// Producers replace random pending tasks, while another thread runs the loop.

#include "support/asio_loop.hpp"
#include "support/heap.hpp"
#include "support/threads.hpp"

#include <tickwheel/task_scheduler.hpp>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>

#include <atomic>
#include <future>

namespace bench {
namespace {

class wheel_tasks {
 public:
  using handle = tickwheel::task_handle;

  handle schedule(microseconds delay) {
    return tasks_.schedule_after(delay, [this] { ++ran_; });
  }

  bool cancel(handle& task) { return task.cancel(); }

  void settle(std::size_t pending) {
    tasks_.submit_after(0s, [] {}).result.get();
    check(tasks_.pending() == pending && ran_ == 0, "cancelled tasks are gone, and none ran");
  }

  // Spares the log a warning about dropped tasks.
  ~wheel_tasks() { tasks_.stop(); }

 private:
  std::size_t ran_ = 0;
  tickwheel::task_scheduler tasks_;
};

class timer_per_task {
 public:
  using handle = std::unique_ptr<steady_timer>;

  handle schedule(microseconds delay) {
    auto timer = std::make_unique<steady_timer>(io_, delay);
    timer->async_wait([this](error_code ec) { ran_ += ec ? 0U : 1U; });
    return timer;
  }

  bool cancel(handle& task) { return task->cancel() == 1; }

  // The marker queues behind every aborted handler.
  void settle(std::size_t /*pending*/) {
    std::promise<void> reached;
    const std::future<void> marker = reached.get_future();
    asio::post(io_, [done = std::move(reached)]() mutable { done.set_value(); });
    marker.wait();
    check(ran_ == 0, "no task ran");
  }

  ~timer_per_task() { io_.stop(); }

 private:
  std::size_t ran_ = 0;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> work_ = asio::make_work_guard(io_);
  std::jthread thread_{[this] { io_.run(); }};
};

template <class Tasks>
figures replace_tasks(std::size_t producers) {
  const std::size_t share = million / producers;
  const std::size_t each = scaled(400'000) / producers;
  const script everyone = in_order(million, million);
  const script picks = at_random(share, each * producers);
  figures result;

  const std::size_t before = heap_bytes();
  Tasks tasks;
  std::vector<typename Tasks::handle> handles;
  handles.reserve(million);
  for (const step next : everyone) handles.push_back(tasks.schedule(next.delay()));
  tasks.settle(million);
  result["bytes"] = per(heap_bytes() - before, million);

  std::atomic<std::size_t> cancelled = 0;
  const auto produce = [&](std::size_t producer) {
    std::size_t mine = 0;
    for (const step next : steps(picks).subspan(producer * each, each)) {
      auto& task = handles[(producer * share) + next.timer];
      if (tasks.cancel(task)) ++mine;
      task = tasks.schedule(next.delay());
    }
    cancelled += mine;
  };
  const double spent = cpu_ns([&] {
    result["wall"] = per(wall_ns_on(producers, produce), picks.size());
    tasks.settle(million);
  });
  check(cancelled == picks.size(), "every cancel prevented a run");
  result["cpu"] = per(spent, picks.size());
  return result;
}

const suite registered([] {
  for (const std::size_t producers : {1UL, 2UL}) {
    add("scheduler/task_scheduler", producers, replace_tasks<wheel_tasks>);
    add("scheduler/steady_timer", producers, replace_tasks<timer_per_task>);
  }
});

}  // namespace
}  // namespace bench
