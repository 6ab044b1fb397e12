#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/tracking.hpp"

#include TICKWHEEL_ASIO_HEADER(experimental/channel.hpp)

BOOST_AUTO_TEST_SUITE(timeout_tests)

namespace {

const error_code timed_out = error::timeout;

struct connected : virtual_context {
  using virtual_context::virtual_context;

  /// An operation that ignores cancellation and, after `delay`, completes with `results`.
  template <class Token, class... Results>
  auto stubborn(milliseconds delay, Token&& token, Results... values) {
    const auto begin = [this, delay, values...](auto handler) {
      async_sleep(ex, delay, [handler = std::move(handler), values...](error_code) mutable {
        std::move(handler)(values...);
      });
    };
    return asio::async_initiate<Token, void(Results...)>(begin, token);
  }

  std::pair<tcp::socket, tcp::socket> sockets = socket_pair(ex);
  tcp::socket& socket = sockets.first;
  std::array<char, 100> data{};
  asio::mutable_buffer buffer = asio::buffer(data);
  codes results;
};

awaitable<int> answer_after(milliseconds delay) {
  co_await async_sleep(delay, use_awaitable);
  co_return 42;
}

struct no_blank {
  explicit no_blank(int /*value*/) {}
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(limits, connected)

BOOST_AUTO_TEST_CASE(a_failure_comes_at_once_and_leaves_no_timer) {
  const error_code refused = asio::error::connection_refused;
  stubborn(1ms, timeout(ex, 30s, note(results)), refused);
  run();
  CHECK_EACH(results, codes{refused});
  BOOST_TEST(elapsed_ms() == 1);
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(a_partial_read_keeps_its_count) {
  sockets.second.send(asio::buffer(data, 40));
  std::size_t got = 0;
  asio::async_read(socket, buffer, timeout(5s, [&](error_code ec, std::size_t n) {
                     results.push_back(ec);
                     got = n;
                   }));
  run();
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST(got == 40U);
  BOOST_TEST(elapsed_ms() == 5000);
  BOOST_TEST(wheel.stats().fired == 1U);
}

BOOST_AUTO_TEST_CASE(an_operation_that_ignores_cancellation_keeps_its_result) {
  const error_code broken = asio::error::broken_pipe;
  stubborn(9s, timeout(ex, 1s, note(results)), ok);
  stubborn(9s, timeout(ex, 1s, note(results)), broken);
  advance(8999ms);
  BOOST_TEST(results.empty());
  run();
  CHECK_EACH(results, (codes{ok, broken}));
}

BOOST_AUTO_TEST_CASE(a_message_is_returned_or_still_in_the_channel) {
  asio::experimental::channel<void(error_code, int)> channel(io, 1);
  int returned = 0;
  int kept = 0;
  for (int i = 0; i < 300; ++i) {
    int got = -1;
    // The message is sent in each of the passes that the limit takes to act.
    const std::function<void(int)> send_after = [&](int passes) {
      if (passes == 0) return channel.async_send(ok, i, asio::detached);
      asio::post(io, [&, passes] { send_after(passes - 1); });
    };
    async_sleep(ex, 5ms, [&](error_code) { send_after(i % 6); });
    channel.async_receive(timeout(5ms, [&](error_code ec, int value) {
      BOOST_TEST((ec == ok || ec == timed_out));
      if (!ec) got = value;
    }));
    run();
    returned += got == i ? 1 : 0;
    kept += channel.try_receive([&](error_code, int value) { got = value; }) ? 1 : 0;
    BOOST_TEST_REQUIRE(got == i);
  }
  BOOST_TEST(returned == 100);
  BOOST_TEST(kept == 200);
}

BOOST_AUTO_TEST_CASE(the_earlier_of_nested_limits_wins) {
  async_sleep(ex, 1h, timeout(1s, timeout(5s, note(results))));
  run();
  async_sleep(ex, 1h, timeout(5s, deadline(start + 2s, note(results))));
  run();
  CHECK_EACH(results, (codes{timed_out, timed_out}));
  BOOST_TEST(elapsed_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(outside_cancellation_is_not_a_timeout) {
  asio::cancellation_signal signal;
  socket.async_read_some(buffer,
                         timeout(1s, asio::bind_cancellation_slot(signal.slot(), note(results))));
  signal.emit(asio::cancellation_type::terminal);
  advance(1s);
  signal.emit(asio::cancellation_type::terminal);
  socket.async_read_some(buffer, timeout(1s, note(results)));
  socket.cancel();
  run();
  CHECK_EACH(results, (codes{aborted, aborted}));
}

BOOST_AUTO_TEST_CASE(the_cancellation_type_can_be_chosen) {
  // async_read takes terminal and partial cancellation, but not total.
  asio::async_read(socket, buffer, timeout(1s, note(results), asio::cancellation_type::partial));
  run();
  asio::async_read(socket, buffer, timeout(1s, note(results), asio::cancellation_type::total));
  run();
  CHECK_EACH(results, codes{timed_out});
}

BOOST_AUTO_TEST_CASE(a_spawned_coroutine_throws_the_timeout) {
  const auto body = [&]() -> awaitable<void> {
    const int answer = co_await asio::co_spawn(ex, answer_after(1s), timeout(2s, use_awaitable));
    BOOST_TEST(answer == 42);
    const auto [failure, value] =
        co_await asio::co_spawn(asio::make_strand(io), answer_after(1h),
                                deadline(start + 3s, asio::as_tuple(use_awaitable)));
    results.push_back(thrown_code(failure));
    const auto [ec] = co_await async_sleep(1h, asio::as_tuple(timeout(1s, use_awaitable)));
    results.push_back(ec);
    const auto [past] = co_await async_sleep(1h, asio::as_tuple(timeout(0s, use_awaitable)));
    results.push_back(past);
  };
  run(body());
  CHECK_EACH(results, codes(3, timed_out));
  BOOST_TEST(elapsed_ms() == 4000);
}

BOOST_AUTO_TEST_CASE(a_coroutine_is_limited_without_co_spawn) {
  const auto special = []() -> awaitable<no_blank> { co_return no_blank(1); };
  const auto body = [&]() -> awaitable<void> {
    const int answer = co_await timeout(2s, answer_after(1s));
    BOOST_TEST(answer == 42);
    co_await timeout(1s, special());
    co_await deadline(start + 3s, answer_after(1h));
  };
  BOOST_TEST(thrown_code([&] { run(body()); }) == timed_out);
  BOOST_TEST(elapsed_ms() == 3000);
}

BOOST_AUTO_TEST_CASE(a_cancellation_in_another_kind_of_exception_is_the_timeout) {
  using namespace asio::experimental::awaitable_operators;
  const auto translated = []() -> awaitable<void> {
    const auto [ec] = co_await async_sleep(1h, asio::as_tuple(use_awaitable));
    throw std::system_error(ec);
  };
  const auto refuse = []() -> awaitable<void> {
    throw sys::system_error(asio::error::connection_refused);
    co_return;
  };
  const auto either = [&]() -> awaitable<void> { co_await (refuse() || translated()); };
  const auto threw = [&](const std::exception_ptr& e) { results.push_back(thrown_code(e)); };
  asio::co_spawn(io, translated(), timeout(1s, threw));
  asio::co_spawn(io, either(), timeout(1s, threw));
  run();
  CHECK_EACH(results, codes(2, timed_out));
}

BOOST_AUTO_TEST_CASE(closing_is_the_safe_way_to_give_up_in_the_limits_own_tick) {
  async_sleep(ex, 1s, [&](error_code) { socket.close(); });
  socket.async_read_some(buffer, timeout(1s, note(results)));
  run();
#if defined(BOOST_ASIO_HAS_IOCP)
  // The kernel reports the close, in its own time and words.
  BOOST_TEST((results.size() == 1U && results[0].failed()));
#else
  CHECK_EACH(results, codes{aborted});
#endif
}

BOOST_AUTO_TEST_CASE(an_always_ready_loop_ends_at_the_deadline) {
  const auto limit = deadline(start + 10ms, use_awaitable);
  const auto each_step = [&]() -> awaitable<void> {
    for (int i = 0; i < 100; ++i, wheel.advance(1ms)) {
      sockets.second.send(asio::buffer(data, 1));
      co_await socket.async_read_some(buffer, limit);
    }
  };
  const auto whole = [&]() -> awaitable<void> {
    for (int i = 0; i < 100; ++i, wheel.advance(1ms)) {
      sockets.second.send(asio::buffer(data, 1));
      co_await socket.async_read_some(buffer, use_awaitable);
    }
  };
  const auto note_exception = [&](const std::exception_ptr& e) {
    results.push_back(thrown_code(e));
  };
  asio::co_spawn(io, each_step(), note_exception);
  run();
  BOOST_TEST(elapsed_ms() == 10);
  asio::co_spawn(io, whole(), timeout(10ms, note_exception));
  run();
  CHECK_EACH(results, (codes{timed_out, timed_out}));
}

BOOST_AUTO_TEST_CASE(at_the_cap_nothing_runs_unguarded) {
  connected full({.max_pending = 1});
  wheel_timer occupant(full.io, std::chrono::hours::max());
  occupant.async_wait(asio::detached);
  full.sockets.second.send(buffer);
  full.socket.async_read_some(buffer, timeout(1s, note(results)));
  tcp::acceptor acceptor(full.io, {asio::ip::address_v4::loopback(), 0});
  acceptor.async_accept(timeout(1s, note(results)));
  // With results that cannot be made up, it starts and is cancelled at once.
  tcp::socket& silent = full.sockets.second;
  silent.async_wait(tcp::socket::wait_read,
                    asio::append(timeout(full.ex, 1s, note(results)), no_blank(1)));
  BOOST_TEST(results.empty());
  full.poll();
  CHECK_EACH(results, codes(3, error::too_many_timers));
  BOOST_TEST(full.socket.available() == data.size());
}

BOOST_AUTO_TEST_CASE(a_deferred_limit_counts_from_the_launch) {
  auto read = socket.async_read_some(buffer, timeout(1s));
  advance(5s);
  std::move(read)(note(results));
  run();
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST(elapsed_ms() == 6000);
}

BOOST_AUTO_TEST_CASE(the_handlers_allocator_and_executor_are_used) {
  allocations counts;
  tracking_executor::record record;
  numbers seen;
  const auto handler = [&](error_code, std::size_t) { seen = {counts.live, record.depth}; };
  socket.async_read_some(
      buffer,
      timeout(1s, asio::bind_executor(tracking_executor(io, record),
                                      asio::bind_allocator(tracking_allocator(counts), handler))));
  BOOST_TEST(counts.live == 2);
  run();
  CHECK_EACH(seen, (numbers{0, 1}));
  BOOST_TEST(record.work == 0);
}

BOOST_AUTO_TEST_CASE(an_operation_may_outlive_the_context_of_its_limit) {
  {
    virtual_context other;
    socket.async_read_some(buffer, timeout(other.ex, 1s, note(results)));
    other.run();
    poll();
    socket.async_read_some(buffer, timeout(other.ex, std::chrono::hours::max(), note(results)));
  }
  socket.cancel();
  poll();
  CHECK_EACH(results, (codes{timed_out, aborted}));
}

BOOST_AUTO_TEST_CASE(and_may_then_be_cancelled_though_only_that_context_was_named) {
  asio::cancellation_signal signal;
  {
    virtual_context other;
    auto token = timeout(
        other.ex, 1h,
        asio::bind_executor(io, asio::bind_cancellation_slot(signal.slot(), note(results))));
    asio::async_initiate<decltype(token), void(error_code)>(
        [this](auto handler) { socket.async_wait(tcp::socket::wait_read, std::move(handler)); },
        token);
  }
  signal.emit(asio::cancellation_type::terminal);
  poll();
  CHECK_EACH(results, codes{aborted});
}

BOOST_AUTO_TEST_CASE(shutdown_destroys_the_handler) {
  const auto witness = std::make_shared<int>();
  asio::cancellation_signal signal;
  {
    asio::io_context doomed;
    const auto pair =
        std::make_shared<std::pair<tcp::socket, tcp::socket>>(socket_pair(doomed.get_executor()));
    const auto handler = [pair, witness](error_code, std::size_t) { *witness = 1; };
    pair->first.async_read_some(buffer, timeout(1h, handler));
    pair->second.async_read_some(
        buffer,
        timeout(std::chrono::hours::max(), asio::bind_cancellation_slot(signal.slot(), handler)));
  }
  signal.emit(asio::cancellation_type::terminal);
  BOOST_TEST(witness.use_count() == 1);
  BOOST_TEST(*witness == 0);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
