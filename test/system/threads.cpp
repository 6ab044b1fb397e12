// The tools on four threads and the real clock. Most of the checking is ThreadSanitizer's.

#include <tickwheel/tickwheel.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(threads_tests)

namespace {

struct four_threads {
  four_threads() {
    asio::make_service<wheel_timer_service>(io, wheel_options{.tick = 20us});
    for (std::jthread& thread : threads) thread = std::jthread([this] { io.run(); });
  }

  void join() {
    work.reset();
    for (std::jthread& thread : threads) thread.join();
  }

  asio::io_context io;
  std::array<std::jthread, 4> threads;
  asio::executor_work_guard<asio::io_context::executor_type> work = asio::make_work_guard(io);
};

/// An operation on `strand` that completes when cancelled, and says whether that was on it.
struct report_emit {
  using executor_type = asio::strand<asio::io_context::executor_type>;
  [[nodiscard]] executor_type get_executor() const { return strand; }

  template <class Handler>
  void operator()(Handler handler) const {
    auto slot = asio::get_associated_cancellation_slot(handler);
    slot.assign(
        [on = strand, held = std::optional(std::move(handler))](asio::cancellation_type) mutable {
          if (!held) return;  // A repeat has overtaken the completion.
          asio::post(on, asio::append(std::move(*held), ok, on.running_in_this_thread()));
          held.reset();
        });
  }

  executor_type strand;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(threaded, four_threads)

BOOST_AUTO_TEST_CASE(a_timeout_with_a_future_is_emitted_on_the_sockets_strand) {
  const auto strand = asio::make_strand(io);
  auto token = timeout(1ms, asio::use_future);
  const bool on_strand =
      asio::async_initiate<decltype(token), void(error_code, bool)>(report_emit{strand}, token)
          .get();
  BOOST_TEST(on_strand);
  auto sockets = socket_pair(strand);
  std::array<char, 8> data{};
  // Kept to the end: the sanitizer cannot see the count that guards an exception's memory.
  std::vector<std::shared_future<std::size_t>> reads;
  for (int i = 0; i < 300; ++i) {
    reads.emplace_back(asio::async_read(sockets.first, asio::buffer(data),
                                        timeout((1 + (i % 50)) * 1us, asio::use_future)));
    if (i % 2 == 0) sockets.second.send(asio::buffer("x", 1));
    const error_code ec = thrown_code([&] { reads.back().get(); });
    BOOST_TEST_REQUIRE((ec == ok || ec == error::timeout));
  }
  join();
}

BOOST_AUTO_TEST_CASE(without_a_strand_reads_race_their_limits_and_lose_no_byte) {
  auto sockets = socket_pair(io.get_executor());
  timed_stream<tcp::socket&> stream(sockets.first);
  stream.set_read_idle(30us);
  constexpr std::size_t total = 1500;
  std::size_t received = 0;
  int turn = 0;
  std::array<char, 8> data{};
  const std::function<void(error_code, std::size_t)> next = [&](error_code, std::size_t n) {
    received += n;
    if (received == total) return;
    if (++turn % 2 == 0) return stream.async_read_some(asio::buffer(data), next);
    sockets.first.async_read_some(asio::buffer(data), timeout(30us, next));
  };
  next(ok, 0);
  for (std::size_t i = 0; i < total; ++i) {
    sockets.second.send(asio::buffer("x", 1));
    std::this_thread::sleep_for((i % 40) * 1us);
  }
  join();
  BOOST_TEST(received == total);
}

BOOST_AUTO_TEST_CASE(timers_are_made_on_the_same_strands_from_every_thread) {
  std::atomic<int> on_their_strand = 0;
  four_threads pool;
  const std::array strands{asio::make_strand(pool.io), asio::make_strand(pool.io)};
  for (std::size_t i = 0; i < 4000; ++i) {
    asio::post(pool.io, [&, &strand = strands[(i / 8) % 2]] {
      wheel_timer(strand, 1h).async_wait([&](error_code) {
        if (strand.running_in_this_thread()) ++on_their_strand;
      });
    });
  }
  pool.join();
  BOOST_TEST(on_their_strand == 4000);
}

BOOST_AUTO_TEST_CASE(every_value_reaches_one_consumer) {
  delay_queue<int> queue(io);
  constexpr int total = 3000;
  std::vector<std::atomic<int>> seen(total);
  std::atomic<int> count = 0;
  const std::function<void(error_code, int)> consume = [&](error_code ec, int value) {
    if (!ec) ++seen[static_cast<std::size_t>(value)];
    if (!ec && ++count == total) queue.close();
    if (ec != error::stopped) queue.async_pop(timeout(50us, consume));
  };
  for (int i = 0; i < 4; ++i) consume(aborted, 0);
  for (int i = 0; i < total; ++i) queue.reschedule_after(queue.push_after(1ms, i), (i % 100) * 1us);
  join();
  BOOST_TEST(std::ranges::all_of(seen, [](const auto& times) { return times == 1; }));
}

BOOST_AUTO_TEST_CASE(each_tick_goes_to_one_wait) {
  wheel_ticker ticker(io, 10us, missed_tick::burst);
  const auto first = ticker.expiry();
  for (int i = 0; i < 1000; ++i) ticker.async_wait(asio::detached);
  join();
  BOOST_CHECK(ticker.expiry() == first + (1000 * 10us));
  BOOST_CHECK(steady_clock::now() >= first + (999 * 10us));
}

BOOST_AUTO_TEST_CASE(a_periodic_task_never_overlaps_itself) {
  task_scheduler tasks(io);
  int runs = 0;
  tasks.schedule_at_fixed_rate(0s, 1us, [&](const task_handle& self) {
    std::this_thread::yield();
    if (++runs % 3 == 0) self.reschedule_after(0s);
    if (runs == 1000) self.cancel();
  });
  join();
  BOOST_TEST(runs == 1000);
}

BOOST_AUTO_TEST_CASE(no_reaper_callback_starts_after_its_drop) {
  idle_reaper reaper(io, {.all_idle = 50us, .max_connections = 8});
  std::atomic<int> after_drop = 0;
  std::atomic<int> dropped = 0;
  const auto connection = [&](int lifetime) -> awaitable<void> {
    const auto open = std::make_shared<bool>(true);
    // Apart, or GCC 12 destroys the lambda's captures twice.
    const auto ex = co_await asio::this_coro::executor;
    idle_watch watch = reaper.watch(ex, [&, open](idle_event) { after_drop += *open ? 0 : 1; });
    for (int i = 0; i < 3; ++i) {
      co_await async_sleep(lifetime * 1us, use_awaitable);
      watch.touch();
    }
    watch.reset();
    *open = false;
    ++dropped;
  };
  for (int i = 0; i < 1000; ++i) {
    asio::co_spawn(asio::make_strand(io), connection(i % 120), rethrow);
    if (i % 50 == 0)
      reaper.set_limits({.all_idle = (20 + (i % 70)) * 1us, .max_closes_per_second = 50'000});
  }
  join();
  BOOST_TEST(dropped == 1000);
  BOOST_TEST(after_drop == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
