// Many timers at once: short turns, order, and keeping pace with cancellation.

#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

#include <deque>
#include <numeric>

BOOST_AUTO_TEST_SUITE(crowds_tests)

namespace {

struct crowd : virtual_context {
  /// Runs one handler at a time, and returns the most that `progress` rose by in one.
  template <std::invocable Progress>
  std::size_t longest_turn(Progress progress) {
    std::size_t longest = 0;
    for (std::size_t done = progress(); io.poll_one() != 0;) {
      longest = std::max(longest, progress() - done);
      done = progress();
    }
    return longest;
  }

  std::deque<wheel_timer> timers;
  codes results;
};

/// Cancels far more waits in each pass of the loop than a turn's budget, for many passes.
/// Returns the most aborted handlers that were ever outstanding, in passes' worth.
template <class Adapt>
std::size_t worst_backlog(bool on_strand, Adapt adapt) {
  constexpr std::size_t per_pass = 2000;
  constexpr std::size_t passes = 50;
  virtual_context c;
  wheel_timer timer(on_strand ? asio::make_strand(c.io) : c.ex, 1h);
  std::size_t cancelled = 0;
  std::size_t delivered = 0;
  std::size_t worst = 0;
  const std::function<void()> pass = [&] {
    worst = std::max(worst, cancelled - delivered);
    if (cancelled == passes * per_pass) return;
    for (std::size_t i = 0; i < per_pass; ++i) {
      timer.async_wait(adapt(c, [&, turn = cancelled](error_code ec) {
        if (ec == aborted && turn == delivered) ++delivered;
      }));
      cancelled += timer.cancel();
    }
    asio::post(c.io, pass);
  };
  pass();
  c.io.run();
  BOOST_TEST(delivered == passes * per_pass);
  return worst / per_pass;
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_crowd_is_cascaded_and_delivered_in_short_turns, crowd) {
  for (int i = 0; i < 20'000; ++i) timers.emplace_back(io, 5s).async_wait(note(results));
  wheel.advance(5s);
  BOOST_TEST(longest_turn([&] { return results.size() + wheel.stats().cascade_moves; }) <= 256U);
  BOOST_TEST(results.size() == 20'000U);
}

BOOST_AUTO_TEST_CASE(aborted_handlers_run_before_what_is_posted_after_the_cancel) {
  const auto aborted_first = [](const asio::any_io_executor& ex, int kind, auto run) {
    std::deque<wheel_timer> timers;
    int done = 0;
    int seen = -1;
    const auto wait = [&done](wheel_timer& timer) -> awaitable<void> {
      co_await timer.async_wait(asio::as_tuple(use_awaitable));
      ++done;
    };
    const auto cancel = [&] {
      for (wheel_timer& timer : timers) timer.cancel();
      asio::post(ex, [&] { seen = done; });
    };
    asio::post(ex, [&] {
      for (int i = 0; i < 1000; ++i) {
        wheel_timer& timer = timers.emplace_back(ex, 1h);
        if (kind == 0 || (kind == 2 && i % 2 == 0)) {
          timer.async_wait([&done](error_code) { ++done; });
        } else {
          asio::co_spawn(ex, wait(timer), rethrow);
        }
      }
      asio::post(ex, [&] { asio::post(ex, cancel); });
    });
    run();
    return seen;
  };
  const auto executor_of = [](auto& context, int shape) -> asio::any_io_executor {
    if (shape == 0) return context.get_executor();
    if (shape == 1) return asio::make_strand(context);
    return asio::make_strand(asio::any_io_executor(context.get_executor()));
  };
  for (int variant = 0; variant < 9; ++variant) {
    asio::io_context io;
    asio::thread_pool pool(1);
    BOOST_TEST(aborted_first(executor_of(io, variant % 3), variant / 3, [&] { io.run(); }) == 1000);
    BOOST_TEST(aborted_first(executor_of(pool, variant % 3), variant / 3, [&] { pool.join(); }) ==
               1000);
  }
}

BOOST_FIXTURE_TEST_CASE(a_wait_never_overtakes_the_aborted_one_before_it, crowd) {
  wheel_timer& timer = timers.emplace_back(io, 1h);
  wheel_timer& other = timers.emplace_back(io, 1ms);
  numbers order;
  const auto step = [&](int n) { return [&order, n](error_code) { order.push_back(n); }; };
  other.async_wait(asio::detached);
  timer.async_wait(asio::bind_executor(io, step(1)));
  poll();
  // A tick and an aborted wait are queued already.
  wheel.advance(1ms);
  wheel_timer(io, 1h).async_wait(asio::detached);
  timer.expires_after(1h);
  timer.async_wait(step(2));
  timer.expires_after(1ms);
  timer.async_wait(step(3));
  advance(1ms);
  CHECK_EACH(order, (numbers{1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(shutdown_destroys_aborted_waits_that_are_queued_on_idle_strands) {
  const auto witness = std::make_shared<int>();
  {
    asio::io_context io;
    // Too large for the pool, so that a sanitizer sees its memory.
    const auto handler = [witness, large = std::array<int, 200>{1}](error_code) {
      *witness = large[0];
    };
    for (int i = 0; i < 3; ++i) wheel_timer(asio::make_strand(io), 1h).async_wait(handler);
  }
  BOOST_TEST(witness.use_count() == 1);
  BOOST_TEST(*witness == 0);
}

BOOST_FIXTURE_TEST_CASE(expiries_that_each_cancel_do_not_lengthen_turns_without_end, crowd) {
  for (int i = 0; i < 20'000; ++i) {
    wheel_timer& victim = timers.emplace_back(io, 1h);
    victim.async_wait(note(results));
    timers.emplace_back(io, 5ms).async_wait([this, &victim](error_code ec) {
      results.push_back(ec);
      victim.cancel();
    });
  }
  wheel.advance(5ms);
  BOOST_TEST(longest_turn([&] { return results.size(); }) <= 3 * 256U);
  BOOST_TEST(results.size() == 40'000U);
}

BOOST_FIXTURE_TEST_CASE(more_cancellations_than_there_are_carriers_keep_their_order, crowd) {
  numbers order;
  for (int i = 0; i < 2000; ++i) {
    timers.emplace_back(io, 1h).async_wait([&, i](error_code ec) { order.push_back(ec ? i : -1); });
  }
  for (wheel_timer& timer : timers) timer.cancel();
  io.run();
  numbers expected(2000);
  std::iota(expected.begin(), expected.end(), 0);
  CHECK_EACH(order, expected);
}

BOOST_AUTO_TEST_CASE(delivery_keeps_pace_with_cancellation) {
  const auto plain = [](virtual_context& /*c*/, auto handler) { return handler; };
  const auto bound = [](virtual_context& c, auto handler) {
    return asio::bind_executor(c.ex, handler);
  };
  for (const bool on_strand : {false, true}) {
    BOOST_TEST(worst_backlog(on_strand, plain) <= 1U);
    BOOST_TEST(worst_backlog(on_strand, bound) <= 1U);
  }
}

// The wheel reads ahead in a large slot, so each kind of change is made ahead of it, between turns.
BOOST_AUTO_TEST_CASE(a_crowd_keeps_its_order_while_it_changes) {
  constexpr std::int64_t count = 6000;
  for (const milliseconds first : {10ms, 5000ms}) {
    virtual_context c;
    std::vector<std::unique_ptr<wheel_timer>> timers;
    std::vector<std::unique_ptr<wheel_timer>> blanks;
    numbers fired;
    for (std::int64_t i = 0; i < count; ++i) {
      timers.push_back(std::make_unique<wheel_timer>(c.io, first + milliseconds(i / 2000)));
      timers.back()->async_wait([&fired, i](error_code ec) {
        if (!ec) fired.push_back(i);
      });
    }
    c.poll();
    c.wheel.advance(first + 2ms);
    for (int turn = 0; turn < 4 && c.io.poll_one() != 0; ++turn) {
      for (auto& timer : timers) {
        auto moved = std::make_unique<wheel_timer>(std::move(*timer));
        // A blank timer takes the old place, so that a pointer left there leads nowhere.
        std::destroy_at(timer.get());
        std::construct_at(timer.get(), c.io);
        blanks.push_back(std::exchange(timer, std::move(moved)));
      }
    }
    BOOST_TEST_REQUIRE(c.io.poll_one() == 1U);
    numbers expected = fired;
    numbers postponed;
    for (auto i = std::ssize(fired); i < count; ++i) {
      auto& timer = timers[static_cast<std::size_t>(i)];
      if (i % 2000 < 100) {
        expected.push_back(i);
      } else if (i % 2000 < 1950) {
        timer.reset();
      } else {
        timer->reschedule_after(1s + milliseconds(i));
        postponed.push_back(i);
      }
    }
    c.run();
    expected.insert(expected.end(), postponed.begin(), postponed.end());
    CHECK_EACH(fired, expected);
  }
}

BOOST_AUTO_TEST_SUITE_END()
