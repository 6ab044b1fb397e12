#pragma once

// Pings a quiet WebSocket peer, and says goodbye to a dead one with a proper close frame.
//
// A limit on the read cannot do that: once its read has been cancelled, a WebSocket can send
// nothing more. So the read has no limit, and a reaper watches beside it.

#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/timed_stream.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

#include <chrono>
#include <memory>
#include <utility>

namespace example {

namespace asio = boost::asio;
namespace websocket = boost::beast::websocket;
using asio::ip::tcp;
using boost::system::error_code;

/// For the opening handshake, and for the closing one.
inline constexpr std::chrono::seconds handshake_limit{5};

// [keep_alive]
struct connection {
  explicit connection(tcp::socket socket) : ws(std::move(socket)) {}

  websocket::stream<tickwheel::timed_stream<tcp::socket>, false> ws;
  tickwheel::idle_watch watch;
  bool pinging = false;
};

// The reaper has `.warnings = 1`, so its first event asks for a ping and its second for the end.
inline void keep_alive(const std::shared_ptr<connection>& peer, tickwheel::idle_reaper& reaper) {
  peer->watch = reaper.watch(peer->ws.get_executor(), [peer](tickwheel::idle_event event) {
    if (event.closing) {
      peer->watch.reset();
      // The peer may not answer the close frame either.
      peer->ws.next_layer().expires_after(handshake_limit);
      peer->ws.async_close(websocket::close_code::going_away,
                           [peer](error_code) { peer->ws.next_layer().close(); });
    } else if (!std::exchange(peer->pinging, true)) {  // Beast allows one ping at a time.
      peer->ws.async_ping({}, [peer](error_code) { peer->pinging = false; });
    }
  });
  peer->ws.next_layer().touch_on_progress(peer->watch);
}
// [/keep_alive]

/// Reads and drops messages until the WebSocket ends. Returns how many there were.
template <class WebSocket>
asio::awaitable<int> read_until_closed(WebSocket& ws) {
  for (int count = 0;; ++count) {
    boost::beast::flat_buffer message;
    const auto [ec, size] = co_await ws.async_read(message, asio::as_tuple(asio::use_awaitable));
    if (ec) co_return count;
  }
}

/// Returns the number of messages that the peer sent.
inline asio::awaitable<int> serve(std::shared_ptr<connection> peer,
                                  tickwheel::idle_reaper& reaper) {
  peer->ws.next_layer().expires_after(handshake_limit);
  co_await peer->ws.async_accept(asio::use_awaitable);
  peer->ws.next_layer().expires_never();
  keep_alive(peer, reaper);
  const int messages = co_await read_until_closed(peer->ws);
  peer->watch.reset();
  co_return messages;
}

}  // namespace example
