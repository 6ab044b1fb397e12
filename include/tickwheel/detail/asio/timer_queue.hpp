#pragma once

// The service's wake-up. It is a timer queue in Asio's reactor, as that of `steady_timer`'s service
// is: the reactor asks it how long to sleep, and calls it right after a poll.

#include <tickwheel/detail/asio/run_queue.hpp>
#include <tickwheel/detail/support/time.hpp>

#include TICKWHEEL_ASIO_HEADER(detail/timer_queue.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/timer_scheduler.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/wait_op.hpp)

#include <algorithm>
#include <chrono>
#include <utility>

namespace tickwheel::detail {

/// A timer queue that holds one time, and no waits.
class one_time_queue : public asio::detail::timer_queue_base {
 public:
  using time_type = time_point;
  struct per_timer_data {};

  bool enqueue_timer(time_point when, per_timer_data& /*none*/, asio::detail::wait_op* /*op*/) {
    at_ = when;
    return accepted_ = true;
  }

  [[nodiscard]] bool empty() const final { return at_ == never; }

  [[nodiscard]] long wait_duration_msec(long most) const final {
    return time_left<std::chrono::milliseconds>(most);
  }

  [[nodiscard]] long wait_duration_usec(long most) const final {
    return time_left<std::chrono::microseconds>(most);
  }

 protected:
  time_point at_ = never;  // Under the reactor's lock.
  bool accepted_ = true;

 private:
  template <class Unit>
  [[nodiscard]] long time_left(long most) const {
    if (at_ == never) return most;
    const Unit left = std::chrono::ceil<Unit>(between(std::chrono::steady_clock::now(), at_));
    return static_cast<long>(std::clamp(left, Unit(0), Unit(most)).count());
  }
};

}  // namespace tickwheel::detail

// The reactor takes only instances of this template.
#if TICKWHEEL_ASIO_VERSION >= 103600
#define TICKWHEEL_QUEUE_ARGUMENTS tickwheel::detail::one_time_queue, void
#else
#define TICKWHEEL_QUEUE_ARGUMENTS tickwheel::detail::one_time_queue
#endif

template <>
class TICKWHEEL_ASIO_NAMESPACE::detail::timer_queue<TICKWHEEL_QUEUE_ARGUMENTS>
    : public tickwheel::detail::one_time_queue {};

namespace tickwheel::detail {

class timer_queue : asio::detail::timer_queue<TICKWHEEL_QUEUE_ARGUMENTS> {
 public:
  using operations = asio::detail::op_queue<asio::detail::operation>;

  explicit timer_queue(asio::execution_context& context)
      : scheduler_(asio::use_service<asio::detail::io_context_impl>(context)),
        reactor_(asio::use_service<asio::detail::timer_scheduler>(context)) {
    reactor_.init_task();
  }

  /// Has `expired` called after the first poll from `when` on. One thread at a time, and only while
  /// the context has work: it would otherwise stop when the count below falls back to zero.
  void set(time_point when) noexcept {
    // A reactor that has shut down posts `refused_`, which must not be queued twice.
    if (!std::exchange(accepted_, false)) return;
    per_timer_data none;
    reactor_.schedule_timer(*this, when, none, &refused_);
    if (accepted_) scheduler_.work_finished();
  }

 protected:
  /// Between these two calls, the reactor may call the functions below from any of its threads.
  void enter_reactor() { reactor_.add_timer_queue(*this); }
  void leave_reactor() noexcept { reactor_.remove_timer_queue(*this); }

  /// Called under the reactor's lock, with that poll's I/O in `ready`. Returns the next time.
  virtual time_point expired(time_point set_for, time_point now, operations& ready) noexcept = 0;

  /// Called again and again while a context on Windows shuts down and still has work.
  virtual void shutting_down() noexcept = 0;

  void push(operation& op, operations& ready) noexcept {
    scheduler_.work_started();
    ready.push(static_cast<asio::detail::operation*>(&op));
  }

 private:
  struct unused_wait : asio::detail::wait_op {
    unused_wait() noexcept : wait_op(&ignore) {}
    static void ignore(void* /*owner*/, asio::detail::operation* /*self*/, const error_code& /*ec*/,
                       std::size_t /*size*/) {}
  };

  void get_ready_timers(operations& ready) final {
    if (at_ == never) return;
    const time_point now = std::chrono::steady_clock::now();
    if (now >= at_) at_ = expired(at_, now, ready);
  }

  void get_all_timers(operations& /*ready*/) final {
    if (!run_queue::has_reactor) shutting_down();
  }

  asio::detail::io_context_impl& scheduler_;
  asio::detail::timer_scheduler& reactor_;
  unused_wait refused_;
};

}  // namespace tickwheel::detail

#undef TICKWHEEL_QUEUE_ARGUMENTS
