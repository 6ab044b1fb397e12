// Many timers at once: short turns, order, and keeping pace with cancellation.

#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

#include <deque>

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

BOOST_FIXTURE_TEST_CASE(a_crowd_that_is_cancelled_at_once_is_delivered_in_short_turns, crowd) {
  for (int i = 0; i < 20'000; ++i) timers.emplace_back(io, 5s).async_wait(note(results));
  timers.clear();
  BOOST_TEST(longest_turn([&] { return results.size(); }) <= 256U);
  BOOST_TEST(results.size() == 20'000U);
}

BOOST_FIXTURE_TEST_CASE(a_second_burst_of_cancellation_only_doubles_a_turn, crowd) {
  for (int burst = 0; burst < 2; ++burst) {
    if (burst != 0) io.poll_one();
    for (int i = 0; i < 20'000; ++i) timers.emplace_back(io, 5s).async_wait(note(results));
    timers.clear();
  }
  BOOST_TEST(longest_turn([&] { return results.size(); }) == 2 * 256U);
  BOOST_TEST(results.size() == 40'000U);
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

BOOST_AUTO_TEST_CASE(delivery_keeps_pace_with_cancellation) {
  const auto plain = [](virtual_context& /*c*/, auto handler) { return handler; };
  const auto bound = [](virtual_context& c, auto handler) {
    return asio::bind_executor(c.ex, handler);
  };
  for (const bool on_strand : {false, true}) {
    BOOST_TEST(worst_backlog(on_strand, plain) <= 6U);
    BOOST_TEST(worst_backlog(on_strand, bound) <= 6U);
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
