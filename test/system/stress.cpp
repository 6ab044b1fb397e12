// Everything at once, on four threads and the real clock.
// After `--`, the test program takes a number of operations; with `-l message` it reports its
// memory.

#include <tickwheel/idle_timer.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

#if defined(__linux__)
#include <sys/resource.h>
#endif
#include <deque>

BOOST_AUTO_TEST_SUITE(stress_tests)

namespace {

struct tally {
  std::atomic<std::int64_t> begun, fired, aborted, destroyed, cancels, early, operations;
};

/// Counts itself once, as invoked or as destroyed.
class receipt {
 public:
  explicit receipt(tally& counts) : counts_(&counts) { ++counts.begun; }
  receipt(receipt&& other) noexcept : counts_(std::exchange(other.counts_, nullptr)) {}

  ~receipt() {
    if (counts_ != nullptr) ++counts_->destroyed;
  }

  void settle(error_code ec, steady_clock::time_point not_before) {
    tally& counts = *std::exchange(counts_, nullptr);
    ++(ec ? counts.aborted : counts.fired);
    if (!ec && steady_clock::now() < not_before) ++counts.early;
  }

 private:
  tally* counts_;
};

/// Owns some timers, and acts on them in a chain of posts. Half of the actors have a strand; the
/// others' handlers run beside them, on any thread.
class actor : public std::enable_shared_from_this<actor> {
 public:
  actor(asio::any_io_executor ex, tally& counts, std::shared_ptr<idle_timer> shared, unsigned seed)
      : ex_(std::move(ex)),
        counts_(counts),
        shared_(std::move(shared)),
        idle_(ex_, 100us),
        random_(seed) {
    for (int i = 0; i < 16; ++i) timers_.emplace_back(ex_);
  }

  void run(std::int64_t until) {
    for (int i = 0; i < 8; ++i) step();
    if (counts_.operations.fetch_add(8) + 8 < until) {
      asio::post(ex_, [self = shared_from_this(), until] { self->run(until); });
      return;
    }
    for (wheel_timer& timer : timers_) count(timer.cancel());
    count(idle_.cancel());
  }

 private:
  void count(std::size_t cancelled) { counts_.cancels += static_cast<std::int64_t>(cancelled); }

  template <class Timer>
  void wait_on(Timer& timer) {
    timer.async_wait([self = shared_from_this(), slip = receipt(counts_),
                      due = timer.expiry()](error_code ec) mutable { slip.settle(ec, due); });
  }

  void step() {
    wheel_timer& timer = timers_[random_() % timers_.size()];
    const nanoseconds delay = random_() % 16 == 0 ? 1h : nanoseconds(random_() % 300'000) - 20us;
    switch (random_() % 12) {
      case 0:
        return count(timer.cancel());
      case 1:
        return count(timer.cancel_one());
      case 2:
        // Only later, so that each handler's own idea of its deadline stays a lower bound.
        return timer.reschedule_at(timer.expiry() + 40us);
      case 3: {
        wheel_timer moved(std::move(timer));
        timer = std::move(moved);
        return;
      }
      case 4:
        count(timer.cancel());
        timer = wheel_timer(ex_, delay);
        return;
      case 5:
        shared_->touch();
        return idle_.touch();
      case 6:
        count(idle_.cancel());
        return wait_on(idle_);
      case 7:
        return wait_on(timer);
      default:
        count(timer.expires_after(delay));
        wait_on(timer);
    }
  }

  asio::any_io_executor ex_;
  tally& counts_;
  std::shared_ptr<idle_timer> shared_;
  idle_timer idle_;
  std::deque<wheel_timer> timers_;
  std::minstd_rand random_;
};

/// One context's life. With `abandon`, it is destroyed in mid-flight.
void run_round(std::int64_t operations, bool abandon, unsigned seed) {
  tally counts{};
  wheel_stats stats;
  {
    asio::io_context io;
    auto& wheel =
        asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 10us, .slots = 4});
    {
      const auto shared = std::make_shared<idle_timer>(io, 200us);
      shared->async_wait([shared, slip = receipt(counts),
                          due = shared->expiry()](error_code ec) mutable { slip.settle(ec, due); });
      for (unsigned i = 0; i < 8; ++i) {
        const asio::any_io_executor ex =
            i % 2 == 0 ? asio::any_io_executor(asio::make_strand(io)) : io.get_executor();
        asio::post(ex, [one = std::make_shared<actor>(ex, counts, shared, (seed * 8) + i + 1),
                        operations] { one->run(operations); });
      }
    }
    for (std::int64_t quarter = 1; quarter < 4; ++quarter) {
      std::jthread stopper([&] {
        while (counts.operations < operations * quarter / 4) {
          stats = wheel.stats();
          std::this_thread::sleep_for(200us);
        }
        io.stop();
      });
      run_on_threads(io, 4);
      stopper.join();
      io.restart();
    }
    if (!abandon) run_on_threads(io, 4);
    stats = wheel.stats();
  }
  BOOST_TEST(counts.early == 0);
  BOOST_TEST(counts.begun == counts.fired + counts.aborted + counts.destroyed);
  BOOST_TEST(static_cast<std::int64_t>(stats.fired) == counts.fired);
  BOOST_TEST(static_cast<std::int64_t>(stats.cancelled) == counts.cancels);
  if (abandon) return;
  BOOST_TEST(counts.cancels == counts.aborted);
  BOOST_TEST(counts.destroyed == 0);
  BOOST_TEST(counts.fired > 0);
}

}  // namespace

BOOST_AUTO_TEST_CASE(no_wait_is_early_lost_or_doubled) {
  const auto& suite = boost::unit_test::framework::master_test_suite();
  const std::int64_t total = suite.argc > 1 ? std::stoll(suite.argv[1]) : 400'000;
  constexpr unsigned rounds = 10;
  for (unsigned round = 0; round < rounds; ++round) {
    run_round(total / rounds, round % 5 == 4, round);
#if defined(__linux__)
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    BOOST_TEST_MESSAGE("round " << round << ": peak resident memory " << usage.ru_maxrss << " kB");
#endif
  }
}

BOOST_AUTO_TEST_SUITE_END()
