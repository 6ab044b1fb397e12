// What the library allocates, and what it does when that fails or a handler's move throws.

#include <tickwheel/tickwheel.hpp>

#include "support/counting_heap.hpp"
#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(allocation_tests)

namespace {

/// Counts completions, and the losses that an exception accounted for.
struct accounts {
  /// Runs one step of the scenario. A step that throws must not have taken effect.
  template <std::invocable Step>
  void start(Step step) {
    try {
      step();
      ++started;
    } catch (const std::bad_alloc&) {
      ++thrown;
    }
  }

  void run(asio::io_context& io) {
    while (true) {
      try {
        run_virtual(io);
        return;
      } catch (const std::bad_alloc&) {
        ++thrown;
        ++thrown_from_run;
      }
    }
  }

  auto handler() {
    return [this](auto&&... /*results*/) { ++completed; };
  }

  int started = 0;
  int completed = 0;
  int thrown = 0;
  int thrown_from_run = 0;
};

/// Fails each allocation of `scenario` in turn. `may_lose` is how many completions one exception
/// from `run()` may take with it: Asio drops a handler that it fails to queue.
template <class Scenario>
void fail_each_allocation(int may_lose, Scenario scenario) {
  bool failed = true;
  std::size_t n = 0;
  while (failed) {
    virtual_context context;
    accounts books;
    const asio::any_io_executor strand = asio::make_strand(context.io);
    counting_heap::fail_at(++n);
    scenario(context, strand, books);
    books.run(context.io);
    failed = !counting_heap::failure_pending();
    counting_heap::fail_at(0);
    BOOST_TEST_CONTEXT("allocation " << n) {
      BOOST_TEST(books.thrown == (failed ? 1 : 0));
      BOOST_TEST(books.completed <= books.started);
      BOOST_TEST(books.completed >= books.started - (may_lose * books.thrown_from_run));
      BOOST_TEST(context.pending() == 0U);
    }
  }
  BOOST_TEST(n > 3U);
}

/// Throws on the move that its owner chooses.
struct brittle {
  brittle(int& moves, int& calls) : moves_left(&moves), called(&calls) {}

  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  brittle(brittle&& other) : moves_left(other.moves_left), called(other.called) {
    if (--*moves_left == 0) throw std::runtime_error("move");
  }

  void operator()(error_code /*ec*/) const { ++*called; }

  int* moves_left;
  int* called;
};

}  // namespace

BOOST_AUTO_TEST_CASE(rearming_allocates_nothing_once_warm) {
  asio::io_context io;
  std::vector<wheel_timer> timers;
  timers.reserve(1000);
  for (int i = 0; i < 1000; ++i) timers.emplace_back(io);
  idle_timer idle(io, 1h);
  const auto owner = std::make_shared<int>();
  const auto round = [&] {
    for (wheel_timer& timer : timers) {
      timer.expires_after(1h);
      timer.async_wait([owner](error_code) { ++*owner; });
      timer.reschedule_after(30min);
      idle.touch();
    }
    io.restart();
    io.poll();
  };
  round();
  round();
  const std::size_t before = counting_heap::allocations();
  for (int i = 0; i < 5; ++i) round();
  for (wheel_timer& timer : timers) timer.cancel();
  io.run();
  round();
  const std::size_t after = counting_heap::allocations();
  BOOST_TEST(after == before);
  BOOST_TEST(*owner == 7000);
}

BOOST_FIXTURE_TEST_CASE(timers_made_on_one_strand_share_one_copy_of_it, virtual_context) {
  const asio::any_io_executor strand = asio::make_strand(io);
  std::vector<wheel_timer> timers;
  timers.reserve(100);
  const std::size_t before = counting_heap::live_blocks();
  for (int i = 0; i < 100; ++i) timers.emplace_back(strand);
  const std::size_t during = counting_heap::live_blocks();
  timers.clear();
  const std::size_t after = counting_heap::live_blocks();
  BOOST_TEST(during == before + 1);
  BOOST_TEST(after == before);
}

BOOST_FIXTURE_TEST_CASE(mass_cancellation_releases_captures_and_memory_stays_flat,
                        virtual_context) {
  std::vector<wheel_timer> timers;
  timers.reserve(100'000);
  const auto witness = std::make_shared<int>();
  std::array<std::size_t, 3> live{};
  for (std::size_t& blocks : live) {
    for (int i = 0; i < 100'000; ++i)
      timers.emplace_back(io, 1h).async_wait([witness](error_code) {});
    timers.clear();
    poll();
    blocks = counting_heap::live_blocks();
    BOOST_TEST(witness.use_count() == 1);
  }
  BOOST_TEST(live[2] == live[1]);
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_loses_no_wait) {
  fail_each_allocation(0, [](virtual_context& c, const auto& strand, accounts& books) {
    asio::cancellation_signal signal;
    for (const asio::any_io_executor& ex : {c.ex, strand}) {
      books.start([&] { async_sleep(ex, 1s, books.handler()); });
      books.start([&] {
        async_sleep(ex, 1s, asio::bind_cancellation_slot(signal.slot(), books.handler()));
      });
      books.start([&] { wheel_timer(ex, 1h).async_wait(books.handler()); });
      books.start([&] {
        async_sleep(ex, 2s, [&books, large = std::array<int, 100>{1}](error_code) {
          books.completed += large[0];
        });
      });
    }
  });
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_loses_no_task_watch_or_value) {
  fail_each_allocation(0, [](virtual_context& c, const auto& strand, accounts& books) {
    std::optional<task_scheduler> tasks;
    std::optional<idle_reaper> reaper;
    std::optional<delay_queue<int>> queue;
    std::unique_ptr<wheel_ticker> ticker;  // GCC 12 takes an optional one for uninitialised.
    idle_watch watch;
    books.start([&] { tasks.emplace(strand).schedule_after(1s, books.handler()); });
    books.start([&] {
      watch = reaper.emplace(strand, reaper_limits{.max_lifetime = 1s}).watch(books.handler());
    });
    books.start([&] {
      ticker = std::make_unique<wheel_ticker>(strand, 1s);
      ticker->async_wait(books.handler());
    });
    books.start([&] {
      queue.emplace(strand).push_after(1s, 1);
      queue->async_pop(books.handler());
    });
    books.run(c.io);
  });
}

BOOST_AUTO_TEST_CASE(a_failed_allocation_costs_at_most_its_own_operation) {
  fail_each_allocation(1, [](virtual_context& c, const auto& strand, accounts& books) {
    const auto hang = [strand] { return async_sleep(strand, 1h, asio::deferred); };
    books.start([&] { async_sleep(c.ex, 1h, timeout(1s, books.handler())); });
    books.start([&] { async_sleep(strand, 1s, timeout(1h, books.handler())); });
    books.start([&] {
      // On a strand, so that the retry makes none: Asio's make_strand crashes if it cannot
      // allocate.
      async_retry(strand, {.max_attempts = 2, .attempt_limit = 1s}, hang, books.handler());
    });
  });
}

BOOST_AUTO_TEST_CASE(a_throwing_move_costs_only_its_own_wait) {
  for (const bool on_strand : {false, true}) {
    int throws = 1;
    for (int nth = 1; throws != 0; ++nth) {
      virtual_context context;
      wheel_timer timer(on_strand ? asio::make_strand(context.io) : context.ex, 1s);
      int moves = nth;
      int calls = 0;
      throws = 0;
      const auto attempt = [&](auto step) {
        try {
          step();
        } catch (const std::runtime_error&) {
          ++throws;
        }
      };
      for (int i = 0; i < 2; ++i) attempt([&] { timer.async_wait(brittle(moves, calls)); });
      attempt([&] { async_sleep(context.ex, 1s, timeout(2s, brittle(moves, calls))); });
      for (int i = 0; i < 2; ++i) attempt([&] { context.run(); });
      BOOST_TEST(throws == (moves <= 0 ? 1 : 0));
      BOOST_TEST(calls == 3 - throws);
      BOOST_TEST(context.pending() == 0U);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(memory_goes_back_after_a_spike, virtual_context) {
  constexpr std::size_t megabyte = 1U << 20U;
  std::vector<wheel_timer> timers;
  timers.reserve(100'000);
  delay_queue<int> queue(io);
  const std::size_t before = counting_heap::live_bytes();
  for (int i = 0; i < 100'000; ++i) {
    // Scattered, so that the last to go lie all over the memory.
    const milliseconds delay((i * 7919) % 1000);
    timers.emplace_back(io, delay).async_wait([](error_code) {});
    queue.push_after(delay, i);
  }
  BOOST_TEST(counting_heap::live_bytes() > before + (10 * megabyte));
  advance(1s);
  while (queue.try_pop()) {
  }
  BOOST_TEST(counting_heap::live_bytes() < before + (2 * megabyte));
}

BOOST_AUTO_TEST_SUITE_END()
