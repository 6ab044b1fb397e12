// Under every tool, a limit ends its operation, and blames no peer for the loop's own stall.

#include <tickwheel/async_hedge.hpp>
#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timed_stream.hpp>
#include <tickwheel/timeout.hpp>

#include "support/forgetful.hpp"
#include "support/local_pair.hpp"

#include <deque>
#include <numeric>

BOOST_AUTO_TEST_SUITE(repeats_tests)

namespace {

const error_code timed_out = error::timeout;

struct limits : virtual_context {
  static constexpr int tools = 7;

  awaitable<void> read(const forgetful_layer& layer) {
    co_await layer.async_read_some(buffer, use_awaitable);
  }

  /// Starts one read of `layer` under a limit, with one of the tools.
  void start_under(int tool, const forgetful_layer& layer, nanoseconds limit) {
    const asio::any_io_executor on = layer.get_executor();
    const auto done = [this](error_code ec, std::size_t /*size*/) {
      results.push_back(ec);
      ended_at = wheel.now() - start;
    };
    const auto threw = [done](const std::exception_ptr& e) { done(thrown_code(e), 0); };
    const auto deferred_read = [this, &layer] {
      return layer.async_read_some(buffer, asio::deferred);
    };
    switch (tool) {
      case 0:
        return layer.async_read_some(buffer, timeout(on, limit, done));
      case 1:
        return layer.async_read_some(buffer, deadline(on, start + limit, done));
      case 2:
        return asio::co_spawn(on, timeout(limit, read(layer)), threw);
      case 3:
        return async_retry(on, {.total_limit = limit}, deferred_read, done);
      case 4:
        return async_retry(
            on, {.max_attempts = 1, .attempt_limit = limit}, [this, &layer] { return read(layer); },
            threw);
      case 5:
        return async_hedge(on, {.delay = 0s, .deadline = start + limit}, deferred_read, done);
      default:
        stream.emplace(layer).expires_after(limit);
        stream->async_read_some(buffer, done);
    }
  }

  /// Is cut short, and then takes `goodbye` over its clean-up.
  awaitable<void> tidy_up(nanoseconds goodbye, bool shielded) {
    co_await async_sleep(1h, asio::as_tuple(use_awaitable));
    if (shielded) {
      co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    } else {
      co_await asio::this_coro::reset_cancellation_state();
    }
    const auto [ec] = co_await async_sleep(goodbye, asio::as_tuple(use_awaitable));
    times.push_back(ec ? -elapsed_ms() : elapsed_ms());
  }

  std::array<char, 1> data{};
  asio::mutable_buffer buffer = asio::buffer(data);
  std::optional<timed_stream<forgetful_layer>> stream;
  codes results;
  numbers times;
  nanoseconds ended_at{};
};

/// Reads whose replies all arrive early in a stall, behind the system timer in the reactor's queue.
template <class Read>
std::ptrdiff_t failures_after_a_real_stall(Read read) {
  constexpr int count = 450;
  asio::io_context io;
  std::deque<timed_stream<local_socket>> streams;
  std::deque<local_socket> peers;
  for (int i = 0; i < count; ++i) {
    join_sockets(streams.emplace_back(io).next_layer(), peers.emplace_back(io));
  }
  codes results;
  for (auto& stream : streams) read(stream, note(results));
  for (int i = 0; i < 10; ++i) io.poll();
  async_sleep(io, 10ms, asio::detached);
  io.poll();
  std::this_thread::sleep_for(30ms);
  for (local_socket& peer : peers) peer.send(asio::buffer("x", 1));
  std::this_thread::sleep_for(700ms);
  io.run();
  return count - std::ranges::count(results, ok);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_limit_that_lands_in_any_step_ends_the_operation_once_it_waits) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    std::mt19937 random(seed);
    std::vector<nanoseconds> steps(1 + (random() % 5));
    for (nanoseconds& step : steps) step = 1ms * (1 + (random() % 8));
    const nanoseconds busy = std::accumulate(steps.begin(), steps.end(), 0ns);
    for (nanoseconds limit = 1ms; limit <= busy + 1ms; limit += 1ms) {
      for (int tool = 0; tool < limits::tools; ++tool) {
        BOOST_TEST_CONTEXT("seed " << seed << ", tool " << tool << ", limit " << limit.count()) {
          limits c;
          const forgetful_layer layer{{random() % 2 == 0 ? c.ex : asio::make_strand(c.io), steps}};
          c.start_under(tool, layer, limit);
          c.run();
          CHECK_EACH(c.results, codes{timed_out});
          BOOST_CHECK(c.ended_at >= std::max(limit, busy) && c.ended_at <= busy + 3ms);
          BOOST_TEST(c.wheel.stats().pending == 0U);
        }
      }
    }
  }
}

BOOST_FIXTURE_TEST_CASE(a_hedges_loser_cannot_forget_that_it_has_lost, limits) {
  const forgetful_layer slow{{ex, {10ms}}};
  const auto attempt = [&](attempt_info info) -> awaitable<void> {
    if (info.number == 1) co_await read(slow);
  };
  async_hedge(ex, {.delay = 5ms}, attempt, [&](const std::exception_ptr& e) {
    rethrow(e);
    times.push_back(elapsed_ms());
  });
  run();
  CHECK_EACH(times, numbers{10});
}

BOOST_FIXTURE_TEST_CASE(repeats_grow_rare_and_are_not_needed_if_the_first_works, limits) {
  int emits = 0;
  const auto count_emits = [&](auto handler, int enough) {
    asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
    slot.assign(
        [&, enough, held = std::optional(std::move(handler))](asio::cancellation_type) mutable {
          if (++emits == enough) asio::post(io, asio::append(std::move(held.value()), aborted));
        });
  };
  auto token = timeout(ex, 1s, note(results));
  asio::async_initiate<decltype(token)&, void(error_code)>(count_emits, token, 1);
  run();
  BOOST_TEST((emits == 1 && elapsed_ms() == 1000 && wheel.stats().cancelled == 0));
  asio::async_initiate<decltype(token)&, void(error_code)>(count_emits, token, 150);
  run();
  BOOST_TEST((emits == 150 && elapsed_ms() > 60'000));
  CHECK_EACH(results, codes(2, timed_out));
  BOOST_TEST(wheel.stats().fired == 2U);
  const auto first = steady_clock::time_point();
  BOOST_CHECK(detail::next_repeat(first, first + 100h, false) == first + 100h + 1s);
}

BOOST_AUTO_TEST_CASE(a_clean_up_after_a_reset_is_left_alone_where_the_reset_can_be_seen) {
  const auto outcome = [](int form, nanoseconds takes, bool shielded) {
    limits c;
    const auto body = [&] { return c.tidy_up(takes, shielded); };
    if (form == 0) asio::co_spawn(c.io, body(), timeout(1s, asio::detached));
    if (form == 1) async_retry(c.io, {.attempt_limit = 1s}, body, asio::detached);
    if (form == 2) asio::co_spawn(c.io, timeout(1s, body()), asio::detached);
    c.run();
    return c.times.at(0);
  };
  BOOST_TEST(outcome(0, 4s, false) == 5000);
  BOOST_TEST(outcome(0, 1min, false) == -6000);
  for (const int form : {1, 2}) BOOST_TEST(outcome(form, 1min, false) == 61'000);
  for (const int form : {0, 1, 2}) BOOST_TEST(outcome(form, 1min, true) == 61'000);
}

BOOST_FIXTURE_TEST_CASE(the_repeats_of_an_outer_limit_leave_it_alone_too, limits) {
  const auto body = [this] { return tidy_up(1min, false); };
  const auto retried = [&]() -> awaitable<void> {
    co_await async_retry(ex, {}, body, use_awaitable);
  };
  asio::co_spawn(io, timeout(1s, timeout(1h, body())), asio::detached);
  asio::co_spawn(io, timeout(2s, retried()), asio::detached);
  run();
  CHECK_EACH(times, (numbers{61'000, 62'000}));
}

BOOST_FIXTURE_TEST_CASE(but_each_cancellation_of_the_callers_own_gets_through, limits) {
  asio::cancellation_signal signal;
  asio::co_spawn(io, timeout(1h, tidy_up(1min, false)),
                 asio::bind_cancellation_slot(signal.slot(), asio::detached));
  for (int i = 0; i < 2; ++i) {
    pass(10ms);
    signal.emit(asio::cancellation_type::terminal);
  }
  run();
  CHECK_EACH(times, numbers{-20});
}

BOOST_FIXTURE_TEST_CASE(a_reset_before_the_cancellation_does_not_stop_the_repeats, limits) {
  const forgetful_layer slow{{ex, {2s}}};
  const auto body = [&]() -> awaitable<void> {
    co_await asio::this_coro::reset_cancellation_state(asio::enable_total_cancellation());
    co_await read(slow);
  };
  asio::co_spawn(io, timeout(1s, body()),
                 [&](const std::exception_ptr& e) { results.push_back(thrown_code(e)); });
  run();
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST(elapsed_ms() == 6000);
}

BOOST_AUTO_TEST_CASE(after_a_real_stall_replies_are_seen_before_any_limit_is_judged) {
  std::array<char, 1> byte{};
  BOOST_TEST(failures_after_a_real_stall([&](auto& stream, auto handler) {
               stream.set_read_idle(600ms);
               stream.async_read_some(asio::buffer(byte), handler);
             }) == 0);
  BOOST_TEST(failures_after_a_real_stall([&](auto& stream, auto handler) {
               stream.next_layer().async_read_some(asio::buffer(byte), timeout(600ms, handler));
             }) == 0);
}

BOOST_AUTO_TEST_SUITE_END()
