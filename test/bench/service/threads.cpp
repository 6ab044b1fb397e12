// Re-arming on several threads. Unless named otherwise, figures are wall time per operation, over
// all threads.

#include "support/threads.hpp"
#include "support/asio_loop.hpp"
#include "support/phases.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>

#include <atomic>
#include <deque>

namespace bench {
namespace {

constexpr std::size_t population = 100'000;

/// One strand's timers, and the re-arms that it has left. Aligned against false sharing.
template <class Timer>
class alignas(128) lane {
 public:
  lane(asio::io_context& io, std::size_t count) : strand_(asio::make_strand(io)) {
    timers_.reserve(count);
    for (std::size_t i = 0; i < count; ++i) timers_.emplace_back(strand_);
    for (const step next : in_order(count, count)) arm(next);
  }

  /// Calls `done` once every wait that `work` aborts has been delivered.
  void start(steps work, std::function<void()> done) {
    left_ = work;
    done_ = std::move(done);
    resume_later();
  }

  [[nodiscard]] const tally& waits() const { return waits_; }

 private:
  void arm(step next) {
    timers_[next.timer].expires_after(next.delay());
    timers_[next.timer].async_wait(waits_.handler());
  }

  void resume_later() {
    asio::post(strand_, [this] { resume(); });
  }

  void resume() {
    if (left_.empty() && waits_.live() == timers_.size()) {
      done_();
      return;
    }
    const steps batch = left_.first(std::min<std::size_t>(left_.size(), 64));
    for (const step next : batch) arm(next);
    left_ = left_.subspan(batch.size());
    resume_later();
  }

  tally waits_;
  asio::strand<asio::io_context::executor_type> strand_;
  std::vector<Timer> timers_;
  steps left_;
  std::function<void()> done_;
};

template <class Timer>
figures shared_context(std::size_t threads) {
  constexpr std::size_t strands = 50;
  const std::size_t each = scaled(8'000);
  const script picks = at_random(population / strands, each * strands);
  asio::io_context io(static_cast<int>(threads));
  std::deque<lane<Timer>> lanes;
  std::atomic<std::size_t> busy = strands;
  for (std::size_t i = 0; i < strands; ++i) {
    lanes.emplace_back(io, population / strands).start(steps(picks).subspan(i * each, each), [&] {
      if (--busy == 0) io.stop();
    });
  }
  const double spent = wall_ns_on(threads, [&](std::size_t /*thread*/) { io.run_for(25s); });
  for (const lane<Timer>& one : lanes) {
    check(one.waits().aborted == each && one.waits().fired == 0, "every replaced wait was aborted");
  }
  return {{"rearm", per(spent, picks.size())}};
}

template <class Timer>
figures own_context(std::size_t threads) {
  struct alignas(128) private_loop : asio_loop<Timer> {
    private_loop() : asio_loop<Timer>(population) {}
  };
  const script everyone = in_order(population, population);
  const script picks = at_random(population, scaled(million));
  // Each is built on a thread of its own, and so in a malloc arena of its own.
  std::vector<std::unique_ptr<private_loop>> loops(threads);
  wall_ns_on(threads, [&](std::size_t thread) {
    loops[thread] = std::make_unique<private_loop>();
    arm_all(*loops[thread], everyone);
  });
  const double spent =
      wall_ns_on(threads, [&](std::size_t thread) { rearm_all(*loops[thread], picks); });
  for (const auto& loop : loops) check_pending(*loop, population);
  return {{"rearm", per(spent, picks.size() * threads)}};
}

/// The worst lateness of deadlines that come while more threads than cores keep re-arming.
template <class Timer>
figures oversubscribed(std::size_t threads) {
  constexpr std::size_t strands = 64;
  constexpr std::size_t deadlines = 25'000;
  const script picks = at_random(16, million);
  asio::io_context io(static_cast<int>(threads));
  std::deque<lane<Timer>> lanes;
  std::atomic<bool> load_ended = false;
  for (std::size_t i = 0; i < strands; ++i) {
    lanes.emplace_back(io, 16).start(picks, [&] { load_ended = true; });
  }
  std::deque<Timer> timers;
  std::vector<double> lateness(deadlines);
  std::atomic<std::size_t> left = deadlines;
  time_point due = steady::now() + 200ms;
  for (double& late : lateness) {
    timers.emplace_back(io, due += 20us).async_wait([&, due](error_code /*ec*/) {
      late = to_ns(steady::now() - due);
      if (--left == 0) io.stop();
    });
  }
  wall_ns_on(threads, [&](std::size_t /*thread*/) { io.run_for(25s); });
  check(left == 0 && !load_ended, "every timer fired under load");
  return {{"worst_ms", quantile(lateness, 1) / 1e6}};
}

template <class Timer>
void add_timer() {
  add_for<Timer>("oversubscribed", 32, oversubscribed<Timer>);
  for (const std::size_t threads : {1UL, 2UL}) {
    add_for<Timer>("shared_context", threads, shared_context<Timer>);
    add_for<Timer>("own_context", threads, own_context<Timer>);
  }
}

const suite registered([] {
  add_timer<wheel_timer>();
  add_timer<steady_timer>();
});

}  // namespace
}  // namespace bench
