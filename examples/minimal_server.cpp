// An echo server that hangs up after three seconds of silence. echo_server is the complete one.

// [minimal_server]
#include <tickwheel/timeout.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/write.hpp>
#include <iostream>

namespace asio = boost::asio;
using asio::ip::tcp;
using namespace std::chrono_literals;

static asio::awaitable<void> echo(tcp::socket socket) {
  const auto within_3s = tickwheel::timeout(3s, asio::use_awaitable);
  std::array<char, 4096> data{};
  for (;;) {  // A timeout throws, which ends the coroutine and closes the socket.
    const std::size_t size = co_await socket.async_read_some(asio::buffer(data), within_3s);
    co_await asio::async_write(socket, asio::buffer(data, size), within_3s);
  }
}

static asio::awaitable<void> serve(tcp::acceptor acceptor) {
  std::cout << "listening on " << acceptor.local_endpoint() << '\n' << std::flush;
  for (;;) {
    tcp::socket socket = co_await acceptor.async_accept(asio::use_awaitable);
    asio::co_spawn(acceptor.get_executor(), echo(std::move(socket)), asio::detached);
  }
}

int main() {
  asio::io_context io;
  asio::co_spawn(io, serve({io, {asio::ip::address_v4::loopback(), 0}}), [](const auto& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
}
// [/minimal_server]
