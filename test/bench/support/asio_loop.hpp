#pragma once

#include "support/workload.hpp"

#include <tickwheel/wheel_timer.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

#include <concepts>

namespace bench {

namespace asio = boost::asio;
using asio::steady_timer;
using boost::system::error_code;
using tickwheel::wheel_timer;

template <class Timer>
inline constexpr const char* name_of =
    std::same_as<Timer, steady_timer> ? "steady_timer" : "wheel_timer";

/// Registers `group/TIMER/size`.
template <class Timer>
void add_for(const std::string& group, std::size_t size, figures (*body)(std::size_t)) {
  add(group + "/" + name_of<Timer>, size, body);
}

struct tally {
  std::size_t started = 0;
  std::size_t fired = 0;
  std::size_t aborted = 0;

  /// The small handler: one pointer.
  auto handler() {
    ++started;
    return [this](error_code ec) { ++(ec ? aborted : fired); };
  }

  [[nodiscard]] std::size_t live() const { return started - fired - aborted; }
};

/// A population of Asio timers, as an `event_loop`.
template <class Timer>
struct asio_loop {
  explicit asio_loop(std::size_t count, const tickwheel::wheel_options& options = {}) {
    if constexpr (!std::same_as<Timer, steady_timer>) {
      asio::make_service<tickwheel::wheel_timer_service>(io, options);
    }
    timers.reserve(count);
    for (std::size_t i = 0; i < count; ++i) timers.emplace_back(io);
  }

  // Last first is the cheapest way to empty a heap.
  ~asio_loop() {
    while (!timers.empty()) timers.pop_back();
  }

  void arm(step next) {
    timers[next.timer].expires_after(next.delay());
    timers[next.timer].async_wait(waits.handler());
  }

  void arm_from(time_point origin, step next) {
    timers[next.timer].expires_at(origin + next.delay());
    timers[next.timer].async_wait(waits.handler());
  }

  void rearm(step next) { arm(next); }
  void cancel(step next) { timers[next.timer].cancel(); }

  template <class Work>
  void without_running(Work work) {
    work();
  }

  template <class Work>
  void turn(Work work) {
    work();
    if (io.stopped()) io.restart();
    io.poll();
  }

  [[nodiscard]] std::size_t fired() const { return waits.fired; }
  [[nodiscard]] std::size_t live() const { return waits.live(); }

  tickwheel::wheel_timer_service& service() {
    return asio::use_service<tickwheel::wheel_timer_service>(io);
  }

  tally waits;
  asio::io_context io{1};
  std::vector<Timer> timers;
};

}  // namespace bench
