// A stream that is given a socket of another context.

#include <tickwheel/tcp_stream.hpp>
#include <tickwheel/timed_stream.hpp>

#include "support/fixture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(stream_handoff_tests)

namespace {

using plain_stream = timed_stream<tcp::socket>;

/// A socket of `io` whose peer never sends.
tcp::socket silent_socket(asio::io_context& io, std::deque<tcp::socket>& peers) {
  auto [socket, peer] = socket_pair(io.get_executor());
  peers.push_back(std::move(peer));
  return std::move(socket);
}

/// The clocks are an hour apart.
struct two_wheels {
  two_wheels() { first->advance(1h); }

  template <class Stream>
  void read(Stream& stream) {
    stream.async_read_some(asio::buffer(byte), [this](error_code ec, std::size_t /*size*/) {
      results.push_back(ec);
      times.push_back(second.elapsed_ms());
    });
  }

  std::unique_ptr<virtual_context> first = std::make_unique<virtual_context>();
  virtual_context second;
  std::deque<tcp::socket> peers;
  std::array<char, 1> byte{};
  codes results;
  numbers times;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(the_limits_follow_and_the_first_context_may_go, two_wheels) {
  plain_stream stream{tcp::socket(first->io)};
  stream.set_read_idle(100ms);
  stream.expires_after(200ms);
  first->advance(50ms);
  stream.next_layer() = silent_socket(second.io, peers);
  read(stream);
  BOOST_TEST(first->pending() == 0U);
  first.reset();
  second.run();
  read(stream);
  second.run();
  CHECK_EACH(results, (codes{error::idle, error::timeout}));
  CHECK_EACH(times, (numbers{100, 150}));
}

BOOST_FIXTURE_TEST_CASE(so_do_those_of_a_tcp_stream, two_wheels) {
  tcp_stream stream(first->io);
  stream.socket() = silent_socket(second.io, peers);
  stream.expires_after(70ms);
  read(stream);
  second.run();
  CHECK_EACH(results, codes{boost::beast::error::timeout});
  CHECK_EACH(times, numbers{70});
}

BOOST_FIXTURE_TEST_CASE(a_handler_may_move_its_stream, two_wheels) {
  plain_stream stream(silent_socket(first->io, peers));
  stream.set_read_idle(100ms);
  peers.front().send(asio::buffer("x", 1));
  stream.async_read_some(asio::buffer(byte), [&](error_code /*ec*/, std::size_t /*size*/) {
    stream.next_layer() = silent_socket(second.io, peers);
    read(stream);
  });
  first->io.restart();
  first->io.run();  // Returns, since nothing is left on its wheel.
  second.run();
  CHECK_EACH(results, codes{error::idle});
  CHECK_EACH(times, numbers{100});
}

#if !defined(_WIN32)  // There `release` depends on the version of the system.

namespace {

/// Times out on one context after the other.
struct traveller {
  traveller(tcp::socket socket, std::array<asio::io_context, 2>& both, std::latch& running)
      : stream(std::move(socket)), contexts(both), done(running) {
    stream.set_read_idle(1ms);
  }

  void read() {
    stream.async_read_some(asio::buffer(byte), [this](error_code ec, std::size_t /*size*/) {
      if (ec != error::idle || ++timeouts == 50) return done.count_down();
      if (!posts_first) return move();
      asio::post(stream.get_executor(), [this] { move(); });
    });
  }

  void move() {
    asio::io_context& other = contexts.at(timeouts % 2);
    // [hand_over]
    stream.next_layer() = tcp::socket(other, tcp::v4(), stream.next_layer().release());
    // [/hand_over]
    asio::post(other, [this] { read(); });
  }

  plain_stream stream;
  std::array<asio::io_context, 2>& contexts;
  std::latch& done;
  std::array<char, 1> byte{};
  std::size_t timeouts = 0;
  bool posts_first = false;
};

}  // namespace

BOOST_AUTO_TEST_CASE(streams_go_back_and_forth_between_two_threads) {
  for (const bool single_threaded : {false, true}) {
    std::array<asio::io_context, 2> contexts;
    for (asio::io_context& io : contexts) {
      asio::make_service<wheel_timer_service>(io,
                                              wheel_options{.single_threaded = single_threaded});
    }
    std::latch done(20);
    std::deque<tcp::socket> peers;
    std::deque<traveller> all;
    for (int i = 0; i < 20; ++i) {
      all.emplace_back(silent_socket(contexts[0], peers), contexts, done);
      all.back().posts_first = single_threaded;
      all.back().read();
    }
    {
      std::array work{asio::make_work_guard(contexts[0]), asio::make_work_guard(contexts[1])};
      const std::jthread one([&] { contexts[0].run(); });
      const std::jthread two([&] { contexts[1].run(); });
      wait_for(done);
      for (auto& each : work) each.reset();
    }
    for (const traveller& each : all) BOOST_TEST(each.timeouts == 50U);
    for (asio::io_context& io : contexts) {
      BOOST_TEST(asio::use_service<wheel_timer_service>(io).stats().fired == 500U);
    }
  }
}

#endif

BOOST_AUTO_TEST_SUITE_END()
