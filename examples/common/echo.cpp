// The server behind echo_server and demo. A connection has one idle_timer and one wait on it for
// its whole life; traffic only touches the timer.

#include "echo.hpp"

#include <tickwheel/idle_timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>

namespace example {
namespace {

using boost::system::error_code;
using std::chrono::nanoseconds;

// [idle_echo]
asio::awaitable<void> echo(tcp::socket socket, nanoseconds limit, reap_handler on_reap) {
  tickwheel::idle_timer idle(socket.get_executor(), limit);
  // The references are safe: once the timer is destroyed, the wait cannot report success.
  idle.async_wait([&](error_code cancelled) {
    if (cancelled) return;
    on_reap(socket);
    socket.close();
  });

  error_code ec;
  auto token = asio::redirect_error(asio::use_awaitable, ec);
  std::array<char, 4096> data{};
  while (!ec) {
    const std::size_t size = co_await socket.async_read_some(asio::buffer(data), token);
    if (ec) break;
    idle.touch();
    co_await asio::async_write(socket, asio::buffer(data, size), token);
  }
}
// [/idle_echo]

asio::awaitable<void> serve(tcp::acceptor acceptor, nanoseconds idle, reap_handler on_reap) {
  for (;;) {
    // The strand keeps a connection's coroutine and its timer's handler apart.
    const asio::any_io_executor strand = asio::make_strand(acceptor.get_executor());
    std::optional<tcp::socket> socket = co_await accept_next(acceptor, strand);
    if (!socket) break;
    asio::co_spawn(strand, echo(std::move(*socket), idle, on_reap), &log_failure);
  }
}

}  // namespace

void start_echo_server(tcp::acceptor acceptor, nanoseconds idle, reap_handler on_reap) {
  const asio::any_io_executor ex = acceptor.get_executor();
  asio::co_spawn(ex, serve(std::move(acceptor), idle, std::move(on_reap)), &rethrow);
}

}  // namespace example
