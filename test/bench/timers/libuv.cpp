#include "timers/life_cycle.hpp"

#include <uv.h>

#include <ranges>

namespace bench {
namespace {

class libuv_loop {
 public:
  explicit libuv_loop(std::size_t count) : timers_(count) {
    check(uv_loop_init(&loop_) == 0, "libuv made a loop");
    for (uv_timer_t& timer : timers_) {
      uv_timer_init(&loop_, &timer);
      timer.data = &fired_;
    }
  }

  ~libuv_loop() {
    for (uv_timer_t& timer : timers_ | std::views::reverse) {
      uv_close(reinterpret_cast<uv_handle_t*>(&timer), nullptr);
    }
    uv_run(&loop_, UV_RUN_DEFAULT);
    uv_loop_close(&loop_);
  }

  void arm(step next) { uv_timer_start(&timers_[next.timer], on_timer, next.delay_us / 1000, 0); }
  void arm_from(time_point /*origin*/, step next) { arm(next); }
  void rearm(step next) { arm(next); }
  void cancel(step next) { uv_timer_stop(&timers_[next.timer]); }

  template <class Work>
  void without_running(Work work) {
    uv_update_time(&loop_);
    work();
  }

  template <class Work>
  void turn(Work work) {
    work();
    uv_run(&loop_, UV_RUN_NOWAIT);
  }

  [[nodiscard]] std::size_t fired() const { return fired_; }
  [[nodiscard]] std::size_t live() const { return loop_.active_handles; }

 private:
  static void on_timer(uv_timer_t* timer) { ++*static_cast<std::size_t*>(timer->data); }

  uv_loop_t loop_{};
  std::vector<uv_timer_t> timers_;
  std::size_t fired_ = 0;
};

const suite registered([] { add_life_cycle<libuv_loop>("libuv"); });

}  // namespace
}  // namespace bench
