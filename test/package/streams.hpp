#pragma once

// Streams that hold a `steady_timer`, for one unit that has it replaced and one that does not.

#include <utility>

#include <boost/asio/ssl/stream.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/websocket/stream.hpp>

#include "either_asio.hpp"

using asio::ip::tcp;
using websocket_stream = boost::beast::websocket::stream<tcp::socket>;
using tls_stream = asio::ssl::stream<tcp::socket>;

// In the unit that keeps Asio's timer.
void use_tcp(boost::beast::tcp_stream& stream);
void use_websocket(websocket_stream& stream);
void use_tls(tls_stream& stream);
bool unreplaced_streams_work();

/// The same in both units, so that the linker may keep either's copy of a function that they share.
struct store_result {
  void operator()(error_code ec, auto&&... /*size*/) const { *result = ec; }

  error_code* result;
};

/// Whether each kind of stream gives up on a silent peer. Each unit has its own copy.
static bool streams_work() {
  using namespace std::chrono_literals;
  asio::io_context io;
  const tcp::acceptor silent(io, {asio::ip::address_v4::loopback(), 0});
  std::array<error_code, 3> results;

  boost::beast::tcp_stream plain(io);
  plain.connect(silent.local_endpoint());
  plain.expires_after(5ms);
  std::array<char, 1> byte{};
  plain.async_read_some(asio::buffer(byte), store_result{&results.at(0)});

  websocket_stream websocket(io);
  websocket.next_layer().connect(silent.local_endpoint());
  using options = boost::beast::websocket::stream_base;
  websocket.set_option(options::timeout{5ms, options::none(), false});
  websocket.async_handshake("localhost", "/", store_result{&results.at(1)});

  asio::ssl::context context(asio::ssl::context::tls_client);
  tls_stream tls(io, context);
  tls.next_layer().connect(silent.local_endpoint());
  tls.async_handshake(tls_stream::client, store_result{&results.at(2)});
  io.poll();
  tls.next_layer().close();

  io.restart();
  io.run();
  return results[0] == boost::beast::error::timeout && results[1] == boost::beast::error::timeout &&
         results[2];
}
