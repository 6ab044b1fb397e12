// Built with tickwheel::replace_steady_timer, so that other people's timers follow virtual time.

#include <tickwheel/real_timer.hpp>

#include "support/fixture.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/websocket/stream.hpp>

BOOST_AUTO_TEST_SUITE(replace_steady_timer_tests)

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

BOOST_AUTO_TEST_CASE(steady_timer_is_on_the_wheel_and_real_timer_is_not) {
  asio::steady_timer plain(io, 1h);
  auto rebound = asio::deferred.as_default_on(std::move(plain));
  rebound.async_wait()(note(results));
  real_timer real(io, 1h);
  real.async_wait(note(results));
  BOOST_TEST(pending() == 1U);
  run();
  CHECK_EACH(results, codes{ok});
  BOOST_TEST(real.cancel() == 1U);
  poll();
}

BOOST_AUTO_TEST_CASE(the_timer_serves_as_a_condition_variable) {
  asio::steady_timer condition(io);
  condition = asio::steady_timer(io, steady_clock::time_point::max());
  numbers woken;
  for (int i = 0; i < 3; ++i) condition.async_wait([&, i](error_code) { woken.push_back(i); });
  run();
  BOOST_TEST((woken.empty() && elapsed_ms() == 0));
  BOOST_TEST(condition.cancel_one() == 1U);
  poll();
  CHECK_EACH(woken, numbers{0});
  BOOST_TEST(condition.expires_at(steady_clock::time_point::min()) == 2U);
  condition.async_wait([&](error_code ec) { woken.push_back(ec ? -1 : 3); });
  poll();
  CHECK_EACH(woken, (numbers{0, 1, 2, 3}));
}

BOOST_AUTO_TEST_CASE(beasts_stream_times_out) {
  beast::tcp_stream stream(std::move(sockets.first));
  stream.expires_after(1h);
  stream.async_read_some(buffer.prepare(1), note(results));
  run();
  CHECK_EACH(results, codes{beast::error::timeout});
  BOOST_TEST(elapsed_ms() == 3'600'000);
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

#if BOOST_VERSION >= 108600
BOOST_AUTO_TEST_CASE(cancel_after_follows) {
  sockets.first.async_wait(tcp::socket::wait_read, asio::cancel_after(1h, note(results)));
  run();
  CHECK_EACH(results, codes{aborted});
  BOOST_TEST(elapsed_ms() == 3'600'000);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE_END()
