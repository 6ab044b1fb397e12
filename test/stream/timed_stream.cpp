#include <tickwheel/timed_stream.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/fixture.hpp"
#include "support/local_pair.hpp"

BOOST_AUTO_TEST_SUITE(timed_stream_tests)

namespace {

const error_code idle = error::idle;
const error_code timed_out = error::timeout;

struct connected : virtual_context {
  explicit connected(const wheel_options& options = {}) : virtual_context(options) {
    join_sockets(stream->next_layer(), peer);
  }

  void read() { stream->async_read_some(asio::buffer(data), note(results)); }

  /// More than the sockets can hold.
  void flood() {
    stream->next_layer().set_option(local_socket::send_buffer_size(16384));
    asio::async_write(*stream, asio::buffer(large), note(results));
  }

  void send_byte() { peer.send(asio::buffer(data, 1)); }

  std::array<char, 100> data{};
  std::vector<char> large = std::vector<char>(std::size_t{4} << 20U);
  codes results;
  local_socket peer{io};
  std::optional<timed_stream<local_socket>> stream{std::in_place, io};
};

/// Lets a test count the copies of an executor.
template <class T>
struct owning_allocator : std::allocator<T> {
  explicit owning_allocator(std::shared_ptr<int> shared) noexcept : owned(std::move(shared)) {}

  template <class U>
  owning_allocator(const owning_allocator<U>& other) noexcept : owned(other.owned) {}

  std::shared_ptr<int> owned;
};

/// A layer that takes no cancellation: a read ends only when it is closed.
struct deaf_layer {
  using executor_type = asio::any_io_executor;

  [[nodiscard]] executor_type get_executor() const { return executor; }

  template <class Handler>
  void async_read_some(asio::mutable_buffer /*into*/, Handler handler) {
    close = [held = std::make_shared<Handler>(std::move(handler)), ex = executor] {
      asio::post(ex, [held] { std::move (*held)(error_code(asio::error::eof), std::size_t{0}); });
    };
  }

  executor_type executor;
  std::function<void()> close = [] {};
};

/// As above, but it is closed only through Beast's hook.
struct hooked_layer {
  using executor_type = asio::any_io_executor;

  [[nodiscard]] executor_type get_executor() const { return inner.executor; }

  template <class Handler>
  void async_read_some(asio::mutable_buffer into, Handler handler) {
    inner.async_read_some(into, std::move(handler));
  }

  friend void beast_close_socket(hooked_layer& self) {
    std::exchange(self.inner.close, [] {})();
  }

  deaf_layer inner;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(limits, connected)

BOOST_AUTO_TEST_CASE(a_silent_read_is_idle_and_the_stream_stays_usable) {
  stream->set_read_idle(5s);
  advance(1h);
  read();
  run();
  BOOST_TEST(elapsed_ms() == 3'605'000);
  send_byte();
  read();
  run();
  CHECK_EACH(results, (codes{idle, ok}));
}

BOOST_AUTO_TEST_CASE(a_run_of_reads_costs_one_wait) {
  stream->set_read_idle(5s);
  asio::async_read(*stream, asio::buffer(data), note(results));
  for (int i = 0; i < 50; ++i) {
    pass(200ms);
    send_byte();
  }
  run();
  CHECK_EACH(results, codes{idle});
  BOOST_TEST(elapsed_ms() == 15'000);
  BOOST_TEST(wheel.stats().cancelled == 0U);
}

BOOST_AUTO_TEST_CASE(a_stream_at_rest_lets_run_return) {
  stream->set_read_idle(5s);
  stream->expires_after(1h);
  send_byte();
  read();
  io.run();
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(the_directions_are_independent) {
  stream->set_read_idle(30s);
  stream->set_write_idle(2s);
  read();
  flood();
  poll();
  advance(2s);
  CHECK_EACH(results, codes{idle});
  run();
  CHECK_EACH(results, (codes{idle, idle}));
  BOOST_TEST(elapsed_ms() == 30'000);
}

// These need a kernel that makes room at once, and tells what is in its queue.
#if defined(__linux__)
BOOST_AUTO_TEST_CASE(a_slow_write_survives_while_it_progresses) {
  stream->set_write_idle(1s);
  flood();
  std::vector<char> sink(large.size());
  for (int half_periods = 0; half_periods < 20; ++half_periods) {
    pass(500ms);
    peer.receive(asio::buffer(sink));
  }
  poll();
  BOOST_TEST(results.empty());
  run();
  CHECK_EACH(results, codes{idle});
  BOOST_TEST(elapsed_ms() == 11'000);
}

BOOST_AUTO_TEST_CASE(a_write_survives_while_the_kernels_queue_moves) {
  stream->set_write_idle(1s);
  std::vector<char> sink(1024);
  // Small writes fill the queue. Taking one at a time leaves too little room to end the next.
  const std::function<void(error_code, std::size_t)> write = [&](error_code ec, std::size_t) {
    if (ec) return results.push_back(ec);
    stream->async_write_some(asio::buffer(large, sink.size()), write);
  };
  write(ok, 0);
  for (int i = 0; i < 10; ++i) {
    pass(500ms);
    peer.receive(asio::buffer(sink));
  }
  BOOST_TEST(results.empty());
  run();
  CHECK_EACH(results, codes{idle});
  BOOST_CHECK(elapsed_ms() >= 6000 && elapsed_ms() <= 6126);
}
#endif

BOOST_AUTO_TEST_CASE(progress_either_way_renews_the_shared_limit) {
  stream->set_idle(1s);
  read();
  for (int i = 0; i < 10; ++i) {
    pass(500ms);
    stream->async_write_some(asio::buffer(data, 1), asio::detached);
    peer.receive(asio::buffer(large));
  }
  run();
  CHECK_EACH(results, codes{idle});
  BOOST_TEST(elapsed_ms() == 6000);
  CHECK_THROWS_WITH(stream->set_idle(-1s), std::invalid_argument, "idle limit is -1 s");
}

BOOST_AUTO_TEST_CASE(one_directions_sample_does_not_put_off_the_others_limit) {
  stream->set_idle(60s);
  stream->set_write_idle(1s);
  read();
  advance(10s);
  flood();
  run_virtual_for(io, 1s);
  CHECK_EACH(results, codes{idle});
  stream.reset();
  poll();
}

BOOST_AUTO_TEST_CASE(a_layer_with_only_beasts_hook_is_closed) {
  timed_stream<hooked_layer> hooked(hooked_layer{{ex}});
  hooked.set_read_idle(1s);
  hooked.async_read_some(asio::buffer(data), note(results));
  run();
  hooked.async_read_some(asio::buffer(data), note(results));
  hooked.close();
  run();
  CHECK_EACH(results, (codes{idle, asio::error::eof}));
}

BOOST_AUTO_TEST_CASE(a_trickle_ends_at_the_deadline) {
  stream->set_read_idle(2s);
  stream->expires_after(10s);
  std::string header;
  asio::async_read_until(*stream, asio::dynamic_buffer(header), "\r\n\r\n", note(results));
  while (results.empty()) {
    send_byte();
    pass(1s);
  }
  CHECK_EACH(results, codes{timed_out});
  BOOST_TEST(elapsed_ms() == 10'000);
}

BOOST_AUTO_TEST_CASE(past_the_deadline_even_a_ready_read_fails) {
  stream->expires_at(start);
  send_byte();
  read();
  BOOST_TEST(results.empty());
  poll();
  stream->expires_never();
  read();
  poll();
  CHECK_EACH(results, (codes{timed_out, ok}));
}

BOOST_AUTO_TEST_CASE(new_limits_apply_to_a_pending_read) {
  stream->expires_after(1s);
  read();
  stream->expires_never();
  advance(1h);
  BOOST_TEST(results.empty());
  stream->set_read_idle(1s);
  run();
  CHECK_EACH(results, codes{idle});
  CHECK_THROWS_WITH(stream->set_write_idle(-1s), std::invalid_argument, "write-idle limit is -1 s");
}

BOOST_AUTO_TEST_CASE(the_deadline_covers_connect) {
  tcp::acceptor acceptor(io, tcp::v4());
  acceptor.bind({asio::ip::address_v4::loopback(), 0});
  acceptor.listen(0);
  timed_stream<tcp::socket> first(io);
  first.expires_after(1s);
  first.async_connect(acceptor.local_endpoint(), note(results));
  io.run();
  // The backlog is now full, so nothing answers.
  timed_stream<tcp::socket> second(io);
  second.expires_after(1s);
  second.async_connect(std::vector{acceptor.local_endpoint(), acceptor.local_endpoint()},
                       note(results));
  run();
  CHECK_EACH(results, (codes{ok, timed_out}));
}

BOOST_AUTO_TEST_CASE(outside_cancellation_passes_through) {
  asio::cancellation_signal signal;
  stream->set_read_idle(1s);
  stream->async_read_some(asio::buffer(data),
                          asio::bind_cancellation_slot(signal.slot(), note(results)));
  signal.emit(asio::cancellation_type::total);
  poll();
  read();
  signal.emit(asio::cancellation_type::total);
  run();
  CHECK_EACH(results, (codes{aborted, idle}));
}

BOOST_AUTO_TEST_CASE(a_second_read_is_refused_unless_empty) {
  stream->set_read_idle(1s);
  read();
  read();
  poll();
  stream->async_read_some(asio::mutable_buffer(), note(results));
  run();
  CHECK_EACH(results, (codes{asio::error::already_started, ok, idle}));
}

BOOST_AUTO_TEST_CASE(it_may_be_moved_or_destroyed_with_work_pending) {
  stream->set_read_idle(1s);
  read();
  flood();
  poll();
  {
    const timed_stream<local_socket> moved(std::move(*stream));
    stream.reset();
    run();
  }
  run();
  CHECK_EACH(results, (codes{idle, aborted}));
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(a_borrowed_socket_is_left_open) {
  timed_stream<local_socket&>(peer).async_read_some(asio::buffer(data), note(results));
  run();
  CHECK_EACH(results, codes{aborted});
  BOOST_TEST(peer.is_open());
}

BOOST_AUTO_TEST_CASE(a_layer_without_cancellation_is_closed) {
  timed_stream<deaf_layer> deaf(deaf_layer{ex});
  deaf.set_read_idle(1s);
  deaf.async_read_some(asio::buffer(data), note(results));
  run();
  deaf.next_layer().close = [] {};
  CHECK_EACH(results, codes{idle});
}

BOOST_AUTO_TEST_CASE(at_the_cap_nothing_runs_unguarded) {
  connected full({.max_pending = 1});
  wheel_timer occupant(full.io, 1h);
  occupant.async_wait(asio::detached);
  full.stream->set_read_idle(1s);
  full.read();
  full.poll();
  CHECK_EACH(full.results, codes{error::too_many_timers});
}

BOOST_AUTO_TEST_CASE(a_shorter_shared_limit_does_not_inherit_the_margin_of_a_long_one) {
  const detail::wheel_clock clock(1ms, nullptr);
  detail::stream_limits limits(clock);
  limits.set_idle(detail::direction::read, 1h);
  limits.note_start(detail::direction::read, true);
  limits.set_shared_idle(10ms);
  BOOST_CHECK(limits.due(detail::direction::read) <= clock.now() + 10ms);
}

BOOST_FIXTURE_TEST_CASE(keeps_nothing_of_a_handler_that_has_run, connected) {
  asio::io_context other;
  const auto witness = std::make_shared<int>();
  const auto marked = asio::require(other.get_executor(),
                                    asio::execution::allocator(owning_allocator<void>{witness}));
  const auto owners = witness.use_count();
  stream->async_read_some(asio::buffer(data), asio::bind_executor(marked, note(results)));
  send_byte();
  io.run();
  other.run();
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(witness.use_count() == owners);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_CASE(cancel_aborts_what_is_pending_and_keeps_the_limits, connected) {
  stream->set_read_idle(1s);
  read();
  stream->cancel();
  run();
  read();
  run();
  CHECK_EACH(results, (codes{aborted, error::idle}));
}

BOOST_AUTO_TEST_SUITE_END()
