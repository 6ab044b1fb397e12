#include "timers/life_cycle.hpp"

#include <event2/event.h>
#include <event2/event_struct.h>

#include <array>

namespace bench {
namespace {

class libevent_loop {
 public:
  explicit libevent_loop(std::size_t count) : timers_(count) {
    check(base_ != nullptr, "libevent made a loop");
    for (event& timer : timers_) event_assign(&timer, base_, -1, 0, on_timer, &fired_);
    event_assign(&turn_, base_, -1, 0, on_turn, this);
  }

  ~libevent_loop() { event_base_free(base_); }

  void arm(step next) { event_add(&timers_[next.timer], common_timeout(next.delay_us)); }
  void arm_from(time_point /*origin*/, step next) { arm(next); }
  void rearm(step next) { arm(next); }
  void cancel(step next) { event_del(&timers_[next.timer]); }

  template <class Work>
  void without_running(Work work) {
    turn([&] {
      work();
      event_base_loopbreak(base_);
    });
  }

  // libevent caches the clock only inside its callbacks.
  template <class Work>
  void turn(Work work) {
    work_ = std::ref(work);
    event_active(&turn_, 0, 0);
    event_base_loop(base_, EVLOOP_ONCE | EVLOOP_NONBLOCK);
  }

  [[nodiscard]] std::size_t fired() const { return fired_; }

  [[nodiscard]] std::size_t live() const {
    return static_cast<std::size_t>(std::ranges::count_if(timers_, [](const event& timer) {
      return event_pending(&timer, EV_TIMEOUT, nullptr) != 0;
    }));
  }

 private:
  // A loop has at most 256 common timeouts, so long delays round down to seconds, and short ones
  // to milliseconds.
  const timeval* common_timeout(std::uint32_t delay_us) {
    const std::uint32_t ms = delay_us / 1000;
    const bool is_long = ms >= by_millisecond_.size();
    const timeval*& common = is_long ? by_second_[ms / 1000] : by_millisecond_[ms];
    if (common == nullptr) {
      const timeval plain{ms / 1000, is_long ? 0 : ms % 1000 * 1000L};
      common = event_base_init_common_timeout(base_, &plain);
    }
    return common;
  }

  static void on_timer(evutil_socket_t /*fd*/, short /*events*/, void* fired) {
    ++*static_cast<std::size_t*>(fired);
  }

  static void on_turn(evutil_socket_t /*fd*/, short /*events*/, void* self) {
    static_cast<libevent_loop*>(self)->work_();
  }

  event_base* base_ = event_base_new();
  std::vector<event> timers_;
  event turn_{};
  std::function<void()> work_;
  std::array<const timeval*, 91> by_second_{};
  std::array<const timeval*, 1000> by_millisecond_{};
  std::size_t fired_ = 0;
};

const suite registered([] { add_life_cycle<libevent_loop>("libevent"); });

}  // namespace
}  // namespace bench
