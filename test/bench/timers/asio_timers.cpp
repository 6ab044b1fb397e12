// The drop-in comparison: the same code on wheel_timer and steady_timer.

#include "support/asio_loop.hpp"
#include "timers/instructions.hpp"
#include "timers/life_cycle.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace bench {
namespace {

/// A heap's best case: each new deadline is the latest of all.
template <class Timer>
figures same_timeout(std::size_t count) {
  const delays fixed{30s, 30s};
  asio_loop<Timer> loop(count);
  arm_all(loop, in_order(count, count, fixed));
  return {{"rearm", rearm_ns(loop, in_order(count, scaled(500'000), fixed))},
          {"rearm_poll_each", rearm_ns(loop, in_order(count, scaled(50'000), fixed), 1)}};
}

template <class Timer>
struct strand_loop : asio_loop<Timer> {
  using asio_loop<Timer>::asio_loop;

  void arm(step next) {
    Timer& timer = this->timers[next.timer];
    timer.expires_after(next.delay());
    timer.async_wait(asio::bind_executor(strand, this->waits.handler()));
  }

  void rearm(step next) { arm(next); }

  asio::strand<asio::io_context::executor_type> strand = asio::make_strand(this->io);
};

template <class Timer>
figures strand_bound(std::size_t count) {
  strand_loop<Timer> loop(count);
  arm_all(loop, in_order(count, count));
  return {{"rearm", rearm_ns(loop, at_random(count, scaled(250'000)))}};
}

/// As in a server with a strand for each connection.
template <class Timer>
figures strand_each(std::size_t count) {
  asio_loop<Timer> loop(0);
  loop.timers.reserve(count);
  for (std::size_t i = 0; i < count; ++i) loop.timers.emplace_back(asio::make_strand(loop.io));
  arm_all(loop, in_order(count, count));
  return {{"rearm", rearm_ns(loop, at_random(count, scaled(250'000)))}};
}

template <class Timer>
asio::awaitable<void> watchdog(Timer& timer, std::size_t& aborts) {
  while (true) {
    const auto [ec] = co_await timer.async_wait(asio::as_tuple(asio::use_awaitable));
    if (!ec) co_return;
    ++aborts;
  }
}

/// Moving a deadline aborts a coroutine's wait, and the coroutine waits again.
template <class Timer>
figures coroutine(std::size_t count) {
  std::size_t aborts = 0;
  std::size_t moved = 0;
  asio_loop<Timer> loop(count);
  const auto move = [&](step next) {
    moved += loop.timers[next.timer].expires_after(next.delay());
  };
  play(loop, in_order(count, count), [&](step next) {
    move(next);
    asio::co_spawn(loop.io, watchdog(loop.timers[next.timer], aborts), asio::detached);
  });
  const script picks = at_random(count, scaled(200'000));
  const double spent = cpu_ns([&] { play(loop, picks, move); });
  // A timer that is picked twice in a turn has no wait to abort the second time.
  check(aborts == moved && moved > picks.size() / 2, "every aborted coroutine resumed");
  return {{"rearm", per(spent, aborts)}};
}

template <class Timer>
figures steady_expiry(std::size_t per_second) {
  const std::size_t count = scaled(per_second);
  const microseconds lead = 50ms;
  const microseconds span(count * million / per_second);
  const script due = in_order(count, count, {lead, lead + span});
  asio_loop<Timer> loop(count);
  const time_point origin = steady::now();
  for (const step next : due) loop.arm_from(origin, next);
  const double spent = cpu_ns([&] { loop.io.run(); });
  check(loop.fired() == count, "every timer fired once");
  return {{"expire", per(spent, count)}};
}

template <class Timer>
void add_timer() {
  add_life_cycle<asio_loop<Timer>>(name_of<Timer>);
  for (const std::size_t count : {1UL, 1'000UL, 100'000UL, million}) {
    add_for<Timer>("same_timeout", count, same_timeout<Timer>);
  }
  for (const std::size_t count : {1'000UL, 100'000UL}) {
    add_for<Timer>("strand_bound", count, strand_bound<Timer>);
    add_for<Timer>("strand_each", count, strand_each<Timer>);
    add_for<Timer>("coroutine", count, coroutine<Timer>);
  }
  add_for<Timer>("steady_expiry", 50'000, steady_expiry<Timer>);
}

const suite registered([] {
  add_timer<wheel_timer>();
  add_timer<steady_timer>();
  add_instructions<asio_loop<wheel_timer>>("wheel_timer", {million, 10 * million});
  add_instructions<asio_loop<steady_timer>>("steady_timer", {million});
});

}  // namespace
}  // namespace bench
