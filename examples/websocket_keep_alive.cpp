// The server of websocket/keep_alive.hpp, with one client that answers its pings and one that does
// not.

#include "common/console.hpp"
#include "common/network.hpp"
#include "websocket/keep_alive.hpp"

#include <tickwheel/async_sleep.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

using namespace example;
using namespace std::chrono_literals;

namespace {

/// Beast answers pings only while a read is pending, so a client that dozes first is taken for
/// dead.
asio::awaitable<void> be_client(tcp::socket socket, const char* name,
                                std::chrono::milliseconds doze) {
  websocket::stream<tcp::socket, false> server(std::move(socket));
  co_await server.async_handshake("localhost", "/", asio::use_awaitable);
  int pings = 0;
  server.control_callback([&](websocket::frame_type kind, auto) {
    if (kind != websocket::frame_type::ping || ++pings != 5) return;
    server.async_close(websocket::close_code::normal, [](error_code) {});
  });
  co_await tickwheel::async_sleep(doze, asio::use_awaitable);
  co_await read_until_closed(server);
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
    asio::co_spawn(io, serve(std::make_shared<connection>(acceptor.accept()), reaper),
                   [](const std::exception_ptr& failure, int) { rethrow(failure); });
    asio::co_spawn(io, be_client(std::move(socket), name, doze), &rethrow);
  }
  io.run();
}
