#include "timers/life_cycle.hpp"

#include <ev.h>

namespace bench {
namespace {

class libev_loop {
 public:
  explicit libev_loop(std::size_t count) : timers_(count) {
    check(loop_ != nullptr, "libev made a loop");
    for (ev_timer& timer : timers_) {
      ev_init(&timer, on_timer);
      timer.data = &fired_;
    }
  }

  ~libev_loop() { ev_loop_destroy(loop_); }

  void arm(step next) {
    ev_timer* const timer = &timers_[next.timer];
    ev_timer_set(timer, seconds(next), 0.0);
    ev_timer_start(loop_, timer);
  }

  void arm_from(time_point /*origin*/, step next) { arm(next); }

  // Adjusts the heap in place, where a stop and a start would remove and insert.
  void rearm(step next) {
    timers_[next.timer].repeat = seconds(next);
    ev_timer_again(loop_, &timers_[next.timer]);
  }

  void cancel(step next) { ev_timer_stop(loop_, &timers_[next.timer]); }

  template <class Work>
  void without_running(Work work) {
    ev_now_update(loop_);
    work();
  }

  template <class Work>
  void turn(Work work) {
    work();
    ev_run(loop_, EVRUN_NOWAIT);
  }

  [[nodiscard]] std::size_t fired() const { return fired_; }

  [[nodiscard]] std::size_t live() const {
    return static_cast<std::size_t>(
        std::ranges::count_if(timers_, [](const ev_timer& timer) { return timer.active != 0; }));
  }

 private:
  static ev_tstamp seconds(step next) { return next.delay_us * 1e-6; }

  static void on_timer(struct ev_loop* /*loop*/, ev_timer* timer, int /*events*/) {
    ++*static_cast<std::size_t*>(timer->data);
  }

  struct ev_loop* loop_ = ev_loop_new(EVFLAG_AUTO);
  std::vector<ev_timer> timers_;
  std::size_t fired_ = 0;
};

const suite registered([] { add_life_cycle<libev_loop>("libev"); });

}  // namespace
}  // namespace bench
