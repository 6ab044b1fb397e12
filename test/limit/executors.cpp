// Asio's rules for handlers, and every kind of executor.

#include <tickwheel/tickwheel.hpp>

#include "support/fixture.hpp"
#include "support/local_pair.hpp"
#include "support/tracking.hpp"

#include TICKWHEEL_ASIO_HEADER(any_completion_handler.hpp)
#include TICKWHEEL_ASIO_HEADER(executor.hpp)

BOOST_AUTO_TEST_SUITE(executors_tests)

namespace {

using io_strand = asio::strand<asio::io_context::executor_type>;

const error_code timed_out = error::timeout;

struct connected : virtual_context {
  connected() { join_sockets(socket, peer); }

  /// An operation that ends only when it is cancelled, and calls `on_emit` then.
  template <class OnEmit, class Token>
  auto until_cancelled(OnEmit on_emit, Token&& token) {
    const auto begin = [this, on_emit](auto handler) {
      const auto timer = std::make_shared<wheel_timer>(io, 1h);
      asio::get_associated_cancellation_slot(handler).assign(
          [on_emit, timer](asio::cancellation_type) {
            if (timer->cancel() != 0) on_emit();
          });
      timer->async_wait(
          asio::bind_cancellation_slot(asio::cancellation_slot(), std::move(handler)));
    };
    return asio::async_initiate<Token, void(error_code)>(begin, token);
  }

  local_socket socket{io};
  local_socket peer{io};
  std::array<char, 3> data{};
  asio::mutable_buffer buffer = asio::buffer(data);
  codes results;
};

/// Asio lets a handler's executor have no `context` query.
class contextless_executor {
 public:
  explicit contextless_executor(const tracking_executor& inner) noexcept : inner_(inner) {}

  template <class Property>
    requires requires(const tracking_executor& inner, Property p) { inner.require(p); } &&
             (!std::same_as<Property, asio::execution::blocking_t::never_t>)
  [[nodiscard]] contextless_executor require(Property p) const {
    return contextless_executor(inner_.require(p));
  }

  template <class Function>
  void execute(Function function) const {
    inner_.execute(std::move(function));
  }

  [[maybe_unused]] friend bool operator==(const contextless_executor&,
                                          const contextless_executor&) = default;

 private:
  tracking_executor inner_;
};

awaitable<std::unique_ptr<int>, io_strand> slow_on_strand() {
  co_await async_sleep(1h, asio::use_awaitable_t<io_strand>());
  co_return nullptr;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(executors, connected)

BOOST_AUTO_TEST_CASE(a_handler_on_another_context_is_called_once) {
  asio::io_context other;
  socket.async_read_some(buffer, timeout(1s, asio::bind_executor(other, note(results))));
  wheel.advance(1s);
  // Neither is restarted, so each may run out of work only when it is no longer needed.
  for (int i = 0; i < 3; ++i) {
    io.poll();
    other.poll();
  }
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST((io.stopped() && other.stopped()));
}

BOOST_AUTO_TEST_CASE(an_executor_with_no_context_has_work_held_and_runs_the_steps) {
  tracking_executor::record record;
  numbers depths;
  const auto until_full = [&](error_code ec, std::size_t got) {
    if (got != 0) depths.push_back(record.depth);
    return ec ? 0 : data.size() - got;
  };
  const contextless_executor theirs(tracking_executor(io, record));
  asio::async_read(socket, buffer, until_full,
                   timeout(1s, asio::bind_executor(theirs, note(results))));
  BOOST_TEST(record.work > 0);
  peer.send(asio::buffer("x", 1));
  run();
  CHECK_EACH(depths, (numbers{1, 1}));
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST(record.work == 0);
}

BOOST_AUTO_TEST_CASE(an_erased_handler_with_no_executor_runs_on_that_of_its_operation) {
  const io_strand strand = asio::make_strand(io);
  const auto erased = [&] {
    return asio::any_completion_handler<void(error_code)>([&](error_code ec) {
      if (strand.running_in_this_thread()) results.push_back(ec);
    });
  };
  const auto nap = [&] { return async_sleep(strand, 3s, asio::deferred); };
  async_sleep(strand, 1s, timeout(1h, erased()));
  async_sleep(strand, 1h, timeout(2s, erased()));
  async_retry(strand, {}, nap, erased());
  async_hedge(strand, {}, nap, erased());
  run();
  CHECK_EACH(results, (codes{ok, timed_out, ok, ok}));
}

#if !defined(TICKWHEEL_ASIO_NO_DEPRECATED)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // Newer Asio deprecates `wrap`.
BOOST_AUTO_TEST_CASE(the_limits_of_attempts_are_emitted_inside_a_wrapping_strand) {
  asio::io_context::strand strand(io);
  numbers inside;
  const auto note_place = [&] { inside.push_back(strand.running_in_this_thread() ? 1 : 0); };
  const auto attempt = [&] { return until_cancelled(note_place, asio::deferred); };
  const auto wrapped = strand.wrap(note(results));
  async_retry(io, {.max_attempts = 2, .attempt_limit = 1s}, attempt, wrapped);
  async_hedge(io, {.attempt_limit = 1s}, attempt, wrapped);
  async_retry(io, {.total_limit = 1s}, attempt, asio::append(wrapped, 0));
  run();
  CHECK_EACH(inside, numbers(5, 1));
  CHECK_EACH(results, codes(3, timed_out));
}
#pragma GCC diagnostic pop
#endif

#if defined(TICKWHEEL_HAS_INVOKE_HOOK)
BOOST_AUTO_TEST_CASE(so_is_a_timeout_in_a_composed_operation) {
  asio::io_context::strand strand(io);
  bool inside = false;
  const auto note_place = [&] { inside = strand.running_in_this_thread(); };
  auto wrapped = strand.wrap(note(results));
  asio::async_compose<decltype(wrapped), void(error_code)>(
      [&](auto& self, error_code ec = {}) {
        if (ec) return self.complete(ec);
        until_cancelled(note_place, timeout(io, 1s, std::move(self)));
      },
      wrapped, io);
  run();
  BOOST_TEST(inside);
  CHECK_EACH(results, codes{timed_out});
}

BOOST_AUTO_TEST_CASE(steps_run_inside_a_wrapping_strand) {
  asio::io_context::strand strand(io);
  numbers inside;
  const auto one_byte = [&](error_code /*ec*/, std::size_t got) {
    if (got != 0) inside.push_back(strand.running_in_this_thread() ? 1 : 0);
    return std::size_t{got == 0 ? 1U : 0U};
  };
  timed_stream<local_socket&> stream(socket);
  peer.send(asio::buffer("xy", 2));
  asio::async_read(stream, buffer, one_byte, strand.wrap(note(results)));
  asio::async_read(socket, buffer, one_byte, timeout(1s, strand.wrap(note(results))));
  run();
  CHECK_EACH(inside, (numbers{1, 1}));
}
#endif

BOOST_AUTO_TEST_CASE(a_limit_that_passes_does_not_enter_the_handlers_allocator) {
  allocations counts;
  asio::io_context other;
  socket.async_read_some(
      buffer,
      timeout(1s, asio::bind_executor(
                      other, asio::bind_allocator(tracking_allocator(counts), note(results)))));
  const int made = counts.made;
  advance(1s);
  BOOST_TEST(counts.made == made);
  other.poll();
  poll();
  other.poll();
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST(counts.live == 0);
}

BOOST_AUTO_TEST_CASE(retries_and_coroutines_free_the_handlers_memory_before_the_upcall) {
  allocations counts;
  numbers live;
  auto handler = asio::bind_allocator(tracking_allocator(counts),
                                      [&](const auto& /*e*/) { live.push_back(counts.live); });
  const auto hang = [this] { return async_sleep(ex, 1h, asio::deferred); };
  async_retry(io, {.max_attempts = 2, .attempt_limit = 1s}, hang, handler);
  BOOST_TEST(counts.live == 4);
  run();
  asio::co_spawn(ex, async_sleep(1h, use_awaitable), timeout(1s, handler));
  run();
  CHECK_EACH(live, (numbers{0, 0}));
}

BOOST_AUTO_TEST_CASE(legacy_executors_and_contexts_are_accepted) {
  const asio::io_context::strand strand(io);
  basic_wheel_timer<asio::executor> polymorphic(asio::executor(io.get_executor()), 1s);
  polymorphic.async_wait(note(results));
  basic_wheel_timer<asio::io_context::strand> serial(strand, 1h);
  serial.async_wait(timeout(2s, note(results)));
  socket.async_wait(local_socket::wait_read, timeout(io, 3s, note(results)));
  idle_timer idle(strand, 4s);
  idle.async_wait([&](error_code ec) {
    if (strand.running_in_this_thread()) results.push_back(ec);
  });
  run();
  CHECK_EACH(results, (codes{ok, timed_out, timed_out, ok}));
}

BOOST_AUTO_TEST_CASE(a_legacy_executor_can_be_the_first_that_a_context_sees) {
  asio::io_context fresh;
  basic_wheel_timer<asio::executor> timer(asio::executor(asio::io_context::strand(fresh)), 1ms);
  timer.async_wait(note(results));
  fresh.run();
  CHECK_EACH(results, codes{ok});
}

BOOST_AUTO_TEST_CASE(coroutines_may_have_a_concrete_executor) {
  const io_strand strand = asio::make_strand(io);
  const auto threw = [&](const std::exception_ptr& e, auto /*value*/) {
    results.push_back(thrown_code(e));
  };
  asio::co_spawn(strand, deadline(start + 1s, slow_on_strand()), threw);
  async_retry(strand, {.total_limit = 2s}, slow_on_strand, threw);
  run();
  CHECK_EACH(results, codes(2, timed_out));
}

BOOST_AUTO_TEST_CASE(every_io_object_takes_a_default_token) {
  const auto body = [&]() -> awaitable<void> {
    auto idle = use_awaitable.as_default_on(idle_timer(io, 1s));
    co_await idle.async_wait();
    auto ticker = use_awaitable.as_default_on(wheel_ticker(io, 2s));
    co_await ticker.async_wait();
    auto queue = use_awaitable.as_default_on(delay_queue<int>(io));
    queue.push_after(4s, 7);
    const int value = co_await queue.async_pop();
    BOOST_TEST(value == 7);
    timed_stream<local_socket> plain(std::move(socket));
    plain.set_read_idle(8s);
    auto stream = asio::as_tuple(use_awaitable).as_default_on(std::move(plain));
    const auto [ec, size] = co_await stream.async_read_some(buffer);
    BOOST_TEST(ec == error_code(error::idle));
  };
  run(body());
  BOOST_TEST(elapsed_ms() == 15'000);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
