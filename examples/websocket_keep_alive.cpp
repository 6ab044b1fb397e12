// Pings a quiet WebSocket peer, and says goodbye to a dead one with a proper close frame.
//
// A limit on the read cannot do that: once its read has been cancelled, a WebSocket can send
// nothing more. So the read has no limit, and a reaper watches beside it.

#include "common/console.hpp"
#include "common/network.hpp"

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

using namespace example;
using namespace std::chrono_literals;
namespace websocket = boost::beast::websocket;
using boost::system::error_code;

namespace {

using stream = websocket::stream<tcp::socket, false>;

asio::awaitable<void> read_until_closed(stream& peer, const std::function<void()>& on_message) {
  for (boost::beast::flat_buffer message;; message.clear()) {
    const auto [ec, size] = co_await peer.async_read(message, asio::as_tuple(asio::use_awaitable));
    if (ec) co_return;
    on_message();
  }
}

// [keep_alive]
asio::awaitable<void> serve(tcp::socket socket, tickwheel::idle_reaper& reaper) {
  const auto peer = std::make_shared<stream>(std::move(socket));
  const auto ex = peer->get_executor();
  co_await peer->async_accept(tickwheel::timeout(ex, 5s, asio::use_awaitable));

  // The reaper has `.warnings = 1`, so its first event asks for a ping and its second for the end.
  tickwheel::idle_watch watch = reaper.watch(ex, [&](tickwheel::idle_event event) {
    if (!event.closing) return peer->async_ping({}, [peer](error_code) {});
    watch.reset();
    // The peer may never answer the close frame either.
    peer->async_close(
        websocket::close_code::going_away,
        tickwheel::timeout(ex, 5s, [peer](error_code ec) { peer->next_layer().close(ec); }));
  });
  const std::function<void()> heard = [&watch] { watch.touch_read(); };
  peer->control_callback([&heard](websocket::frame_type, auto) { heard(); });
  co_await read_until_closed(*peer, heard);
  peer->control_callback();
}
// [/keep_alive]

/// Beast answers pings only while a read is pending, so a client that dozes first is taken for
/// dead.
asio::awaitable<void> be_client(tcp::socket socket, const char* name,
                                std::chrono::milliseconds doze) {
  stream server(std::move(socket));
  co_await server.async_handshake("localhost", "/", asio::use_awaitable);
  int pings = 0;
  server.control_callback([&](websocket::frame_type kind, auto) {
    if (kind != websocket::frame_type::ping || ++pings != 5) return;
    server.async_close(websocket::close_code::normal, [](error_code) {});
  });
  co_await tickwheel::async_sleep(doze, asio::use_awaitable);
  const std::function<void()> ignore = [] {};
  co_await read_until_closed(server, ignore);
  say(name, ": pings ", pings, ", close code ", server.reason().code);
}

}  // namespace

int main() {
  asio::io_context io;
  tickwheel::idle_reaper reaper(io, {.reader_idle = 300ms, .warnings = 1});
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  for (const auto& [name, doze] : {std::pair{"awake", 0ms}, {"asleep", 1200ms}}) {
    tcp::socket socket(io);
    socket.connect(acceptor.local_endpoint());
    asio::co_spawn(io, serve(acceptor.accept(), reaper), &rethrow);
    asio::co_spawn(io, be_client(std::move(socket), name, doze), &rethrow);
  }
  io.run();
}
