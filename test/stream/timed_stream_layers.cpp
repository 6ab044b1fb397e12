// `timed_stream` under TLS, Beast HTTP and Beast WebSocket.

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/tcp_stream.hpp>
#include <tickwheel/timed_stream.hpp>

#include "support/fixture.hpp"

#include <openssl/x509.h>
#include TICKWHEEL_ASIO_HEADER(ssl.hpp)
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/websocket/stream.hpp>

BOOST_AUTO_TEST_SUITE(timed_stream_layers_tests)

namespace {

namespace beast = boost::beast;
using stream = timed_stream<tcp::socket>;

struct layered : virtual_context {
  /// Real sockets need real waiting; virtual time stands still meanwhile.
  void await(std::size_t count) {
    io.restart();
    while (results.size() < count) BOOST_TEST_REQUIRE(io.run_one_for(20s) == 1U);
  }

  std::pair<tcp::socket, tcp::socket> sockets = socket_pair(ex);
  beast::flat_buffer buffer;
  codes results;
};

void use_new_certificate(asio::ssl::context& tls) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> certificate(X509_new(), X509_free);
  X509_gmtime_adj(X509_getm_notBefore(certificate.get()), 0);
  X509_gmtime_adj(X509_getm_notAfter(certificate.get()), 3600);
  X509_set_pubkey(certificate.get(), key.get());
  BOOST_TEST_REQUIRE(X509_sign(certificate.get(), key.get(), nullptr) > 0);
  BOOST_TEST_REQUIRE(SSL_CTX_use_certificate(tls.native_handle(), certificate.get()) == 1);
  BOOST_TEST_REQUIRE(SSL_CTX_use_PrivateKey(tls.native_handle(), key.get()) == 1);
}

struct websockets : layered {
  websockets() {
    server.next_layer().set_read_idle(5s);
    server.async_accept(note(results));
    client.async_handshake("localhost", "/", note(results));
    await(2);
  }

  beast::websocket::stream<stream, false> server{std::move(sockets.first)};
  beast::websocket::stream<stream, false> client{std::move(sockets.second)};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(tls_carries_data_and_reports_the_limits, layered) {
  asio::ssl::context tls(asio::ssl::context::tls);
  use_new_certificate(tls);
  asio::ssl::stream<stream> server(std::move(sockets.first), tls);
  asio::ssl::stream<stream> client(std::move(sockets.second), tls);
  server.next_layer().set_read_idle(5s);
  server.async_handshake(asio::ssl::stream_base::server, note(results));
  client.async_handshake(asio::ssl::stream_base::client, note(results));
  await(2);
  std::string received(5, ' ');
  asio::async_write(client, asio::buffer("hello", 5), note(results));
  asio::async_read(server, asio::buffer(received), note(results));
  await(4);
  BOOST_TEST(received == "hello");
  server.async_read_some(asio::buffer(received), note(results));
  run();
  server.next_layer().expires_after(1s);
  server.async_shutdown(note(results));
  run();
  CHECK_EACH(results, (codes{ok, ok, ok, ok, error::idle, error::timeout}));
  BOOST_TEST(elapsed_ms() == 6000);
}

BOOST_FIXTURE_TEST_CASE(under_tls_and_http_a_body_lasts_while_it_keeps_the_rate, layered) {
  asio::ssl::context tls(asio::ssl::context::tls);
  use_new_certificate(tls);
  asio::ssl::stream<stream> server(std::move(sockets.first), tls);
  asio::ssl::stream<stream> client(std::move(sockets.second), tls);
  server.async_handshake(asio::ssl::stream_base::server, note(results));
  client.async_handshake(asio::ssl::stream_base::client, note(results));
  await(2);
  tcp::socket& socket = server.next_layer().next_layer();
  std::size_t on_the_wire = 0;
  const auto send = [&](std::string_view text) {
    asio::write(client, asio::buffer(text));
    socket.wait(tcp::socket::wait_read);
    on_the_wire += socket.available();
  };
  server.next_layer().set_min_read_rate({.bytes_per_second = 1000, .grace = 2s});
  beast::http::request<beast::http::string_body> request;
  beast::http::async_read(server, buffer, request, note(results));
  send("POST / HTTP/1.1\r\nContent-Length: 100000\r\n\r\n");
  for (int i = 0; i < 30; ++i) {
    run_virtual_for(io, 1s);
    send(std::string(1000, 'x'));
  }
  run();
  CHECK_EACH(results, (codes{ok, ok, error::too_slow}));
  BOOST_TEST(elapsed_ms() == 2000 + static_cast<std::int64_t>(on_the_wire));
}

BOOST_FIXTURE_TEST_CASE(under_tls_the_bytes_of_an_unfinished_record_touch_a_watch, layered) {
  asio::ssl::context tls(asio::ssl::context::tls);
  use_new_certificate(tls);
  asio::ssl::stream<tcp_stream> server(std::move(sockets.first), tls);
  asio::ssl::stream<stream> client(std::move(sockets.second), tls);
  server.async_handshake(asio::ssl::stream_base::server, note(results));
  client.async_handshake(asio::ssl::stream_base::client, note(results));
  await(2);
  idle_reaper reaper(io, {.reader_idle = 1s});
  idle_watch watch = reaper.watch([&](idle_event) {
    watch.reset();
    server.next_layer().close();
  });
  server.next_layer().touch_on_progress(watch);
  server.async_read_some(buffer.prepare(100), note(results));
  // The header of a record of 256 bytes, and the first of those.
  for (const char byte : std::string_view("\x17\x03\x03\x01\x00trickle", 12)) {
    run_virtual_for(io, 500ms);
    client.next_layer().write_some(asio::buffer(&byte, 1));
    server.next_layer().socket().wait(tcp::socket::wait_read);
  }
  run();
  CHECK_EACH(results, (codes{ok, ok, aborted}));
  BOOST_TEST(elapsed_ms() == 7000);
}

BOOST_FIXTURE_TEST_CASE(an_endless_http_header_ends_at_its_deadline, layered) {
  stream server(std::move(sockets.first));
  server.set_read_idle(2s);
  server.expires_after(10s);
  beast::http::request<beast::http::empty_body> request;
  beast::http::async_read(server, buffer, request, note(results));
  sockets.second.send(asio::buffer(std::string_view("GET / HTTP/1.1\r\nX-Slow: ")));
  while (results.empty()) {
    sockets.second.send(asio::buffer("a", 1));
    pass(1s);
  }
  CHECK_EACH(results, codes{error::timeout});
  BOOST_TEST(elapsed_ms() == 10'000);
}

BOOST_FIXTURE_TEST_CASE(a_websocket_closes_cleanly, websockets) {
  server.async_read(buffer, note(results));
  client.async_close(beast::websocket::close_code::normal, note(results));
  await(4);
  BOOST_TEST(std::ranges::count(results, ok) == 3);
  BOOST_TEST(std::ranges::count(results, error_code(beast::websocket::error::closed)) == 1);
  BOOST_TEST(!server.next_layer().next_layer().is_open());
  BOOST_TEST(pending() == 0U);
}

BOOST_FIXTURE_TEST_CASE(a_websocket_teardown_is_bounded, websockets) {
  // A masked close frame, from a peer that then never hangs up.
  const std::array<unsigned char, 6> close_frame{0x88, 0x80, 0, 0, 0, 0};
  client.next_layer().write_some(asio::buffer(close_frame));
  server.async_read(buffer, note(results));
  run();
  CHECK_EACH(results, (codes{ok, ok, error::idle}));
  BOOST_TEST(elapsed_ms() == 5000);
  BOOST_TEST(!server.next_layer().next_layer().is_open());
}

BOOST_AUTO_TEST_SUITE_END()
