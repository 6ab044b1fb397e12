// `wheel_timer` and `async_sleep` with every kind of completion token.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"

#include TICKWHEEL_ASIO_HEADER(any_completion_handler.hpp)
#include TICKWHEEL_ASIO_HEADER(experimental/co_composed.hpp)
#include TICKWHEEL_ASIO_HEADER(experimental/parallel_group.hpp)
#include TICKWHEEL_ASIO_HEADER(spawn.hpp)

BOOST_AUTO_TEST_SUITE(tokens_tests)

namespace {

struct one_timer : virtual_context {
  wheel_timer timer{io, 1s};
  codes results;
  numbers times;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tokens, one_timer)

BOOST_AUTO_TEST_CASE(awaitable_and_its_adapters) {
  const auto body = [&]() -> awaitable<void> {
    co_await timer.async_wait(use_awaitable);
    timer.expires_after(1s);
    asio::post(io, [&] { timer.cancel(); });
    const auto [first] = co_await timer.async_wait(asio::as_tuple(use_awaitable));
    error_code second = aborted;
    co_await timer.async_wait(asio::redirect_error(use_awaitable, second));
    results = {first, second};
  };
  run(body());
  CHECK_EACH(results, (codes{aborted, ok}));
  BOOST_TEST(elapsed_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(future) {
  std::future<void> fired = timer.async_wait(asio::use_future);
  std::future<void> cancelled = wheel_timer(io, 1s).async_wait(asio::use_future);
  run();
  BOOST_TEST(thrown_code([&] { fired.get(); }) == ok);
  BOOST_TEST(thrown_code([&] { cancelled.get(); }) == aborted);
}

BOOST_AUTO_TEST_CASE(deferred_starts_only_when_launched) {
  auto wait = timer.async_wait(asio::deferred);
  auto sleep = async_sleep(io, 1s, asio::deferred);
  BOOST_TEST(pending() == 0U);
  advance(500ms);
  std::move(wait)(note_time(times));
  std::move(sleep)(note_time(times));
  run();
  CHECK_EACH(times, (numbers{1000, 1500}));
}

// Sanitizers cannot follow a switch of stacks.
#if !defined(TICKWHEEL_TEST_SANITIZED)
BOOST_AUTO_TEST_CASE(stackful_coroutine) {
  asio::spawn(
      io,
      [&](const asio::yield_context& yield) {
        timer.async_wait(yield);
        async_sleep(1s, yield);
        error_code ec;
        async_sleep(ex, 1h, timeout(1s, yield[ec]));
        results.push_back(ec);
      },
      rethrow);
  run();
  CHECK_EACH(results, codes{error::timeout});
  BOOST_TEST(elapsed_ms() == 3000);
}
#endif

BOOST_AUTO_TEST_CASE(type_erased_handler) {
  using erased = asio::any_completion_handler<void(error_code)>;
  const auto strand = asio::make_strand(io);
  const auto on_strand = asio::bind_executor(strand, [&](error_code ec) {
    BOOST_TEST(strand.running_in_this_thread());
    results.push_back(ec);
  });
  asio::cancellation_signal signal;
  timer.async_wait(erased(on_strand));
  timer.async_wait(erased(asio::bind_cancellation_slot(signal.slot(), note(results))));
  async_sleep(ex, 1h, timeout(2s, erased(on_strand)));
  signal.emit(asio::cancellation_type::terminal);
  run();
  CHECK_EACH(results, (codes{aborted, ok, error::timeout}));
}

BOOST_AUTO_TEST_CASE(move_only_large_and_aligned_handlers) {
  struct alignas(128) aligned {
    std::int64_t value = 3;
  };
  timer.async_wait([&, value = std::make_unique<int>(1)](error_code) { times.push_back(*value); });
  timer.async_wait(
      [&, values = std::array<int, 200>{2}](error_code) { times.push_back(values[0]); });
  timer.async_wait([&, held = aligned()](error_code) { times.push_back(held.value); });
  run();
  CHECK_EACH(times, (numbers{1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(a_handler_may_own_a_timer_that_is_waiting) {
  wheel_timer owned(io, 1h);
  owned.async_wait(note(results));
  timer.async_wait([&, owned = std::move(owned)](error_code ec) { results.push_back(ec); });
  run();
  CHECK_EACH(results, (codes{ok, aborted}));
}

BOOST_AUTO_TEST_CASE(awaitable_operators) {
  using namespace asio::experimental::awaitable_operators;
  const auto body = [&]() -> awaitable<void> {
    const auto winner =
        co_await (async_sleep(1h, use_awaitable) || timer.async_wait(use_awaitable));
    BOOST_TEST(winner.index() == 1U);
    co_await (async_sleep(1s, use_awaitable) && async_sleep(ex, 2s, use_awaitable));
  };
  run(body());
  BOOST_TEST(elapsed_ms() == 3000);
}

BOOST_AUTO_TEST_CASE(parallel_group) {
  asio::experimental::make_parallel_group(async_sleep(ex, 1h, asio::deferred),
                                          timer.async_wait(asio::deferred))
      .async_wait(
          asio::experimental::wait_for_one(),
          [&](auto /*order*/, error_code slow, error_code fast) { results = {slow, fast}; });
  run();
  CHECK_EACH(results, (codes{aborted, ok}));
  BOOST_TEST(elapsed_ms() == 1000);
}

// GCC takes the coroutine's placement operator new for a mismatch.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmismatched-new-delete"
#endif

BOOST_AUTO_TEST_CASE(composed_coroutine) {
  auto handler = note_time(times);
  asio::async_initiate<decltype(handler), void(error_code)>(
      asio::experimental::co_composed<void(error_code)>(
          [](auto /*state*/, wheel_timer* waited) -> void {
            co_await waited->async_wait(asio::deferred);
            co_return error_code();
          },
          timer),
      handler, &timer);
  run();
  CHECK_EACH(times, numbers{1000});
}

BOOST_AUTO_TEST_CASE(an_executors_default_token) {
  const auto body = [&]() -> awaitable<void> {
    asio::use_awaitable_t<>::as_default_on_t<wheel_timer> bound(io, 2s);
    co_await bound.async_wait();
  };
  run(body());
  BOOST_TEST(elapsed_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(legacy_strand) {
  const asio::io_context::strand strand(io);
  bool on_strand = false;
  timer.async_wait(asio::bind_executor(
      strand, [&](error_code) { on_strand = strand.running_in_this_thread(); }));
  run();
  BOOST_TEST(on_strand);
}

#if TICKWHEEL_ASIO_VERSION >= 103100
BOOST_AUTO_TEST_CASE(default_token_and_cancel_after) {
  const auto body = [&]() -> awaitable<void> {
    co_await timer.async_wait();
    co_await async_sleep(1s);
  };
  run(body());
  BOOST_TEST(elapsed_ms() == 2000);
  timer.expires_after(1h);
  timer.async_wait(asio::cancel_after(1ms, note(results)));
  async_sleep(ex, 1h, asio::cancel_after(1ms, note(results)));
  io.run();
  CHECK_EACH(results, (codes{aborted, aborted}));
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
