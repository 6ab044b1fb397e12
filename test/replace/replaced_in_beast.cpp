// Built with tickwheel::replace_steady_timer, so that Beast's timers follow virtual time.

#include "support/fixture.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/websocket/stream.hpp>

BOOST_AUTO_TEST_SUITE(replaced_in_beast_tests)

namespace {

namespace beast = boost::beast;

struct replaced : virtual_context {
  /// Real sockets need real waiting; virtual time stands still meanwhile.
  void await(std::size_t count) {
    io.restart();
    while (results.size() < count) BOOST_TEST_REQUIRE(io.run_one_for(20s) == 1U);
  }

  std::pair<tcp::socket, tcp::socket> sockets = socket_pair(ex);
  beast::flat_buffer buffer;
  codes results;
};

using websocket = beast::websocket::stream<beast::tcp_stream, false>;

}  // namespace

BOOST_FIXTURE_TEST_SUITE(replacing, replaced)

BOOST_AUTO_TEST_CASE(beasts_stream_times_out) {
  beast::tcp_stream stream(std::move(sockets.first));
  stream.expires_after(1h);
  stream.async_read_some(buffer.prepare(1), note(results));
  run();
  CHECK_EACH(results, codes{beast::error::timeout});
  BOOST_TEST(elapsed_ms() == 3'600'000);
}

BOOST_AUTO_TEST_CASE(the_pending_cap_does_not_close_beasts_stream) {
  virtual_context capped({.max_pending = 1});
  asio::steady_timer fills_the_cap(capped.io, 2h);
  fills_the_cap.async_wait(asio::detached);
  auto [local, remote] = socket_pair(capped.ex);
  beast::tcp_stream stream(std::move(local));
  stream.expires_after(1h);
  stream.async_read_some(buffer.prepare(1), note(results));
  capped.poll();
  BOOST_TEST(capped.pending() == 2U);
  remote.write_some(asio::buffer("x", 1));
  while (results.empty()) BOOST_TEST_REQUIRE(capped.io.run_one_for(20s) == 1U);
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(stream.socket().is_open());
}

BOOST_AUTO_TEST_CASE(a_websockets_handshake_times_out) {
  websocket server(std::move(sockets.first));
  server.set_option(beast::websocket::stream_base::timeout::suggested(beast::role_type::server));
  server.async_accept(note(results));
  run();
  CHECK_EACH(results, codes{beast::error::timeout});
  BOOST_TEST(elapsed_ms() == 30'000);
}

BOOST_AUTO_TEST_CASE(an_idle_websocket_is_pinged_and_then_times_out) {
  websocket server(std::move(sockets.first));
  websocket client(std::move(sockets.second));
  server.set_option(beast::websocket::stream_base::timeout{30s, 300s, true});
  server.async_accept(note(results));
  client.async_handshake("localhost", "/", note(results));
  await(2);
  server.async_read(buffer, note(results));
  run();
  CHECK_EACH(results, (codes{ok, ok, beast::error::timeout}));
  BOOST_TEST(elapsed_ms() == 300'000);
  std::array<unsigned char, 1> frame{};
  client.next_layer().read_some(asio::buffer(frame));
  BOOST_TEST(frame[0] == 0x89);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
