// Two small servers, one on each of the streams. Each gets a client that stops halfway.

#include <tickwheel/tcp_stream.hpp>
#include <tickwheel/timed_stream.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include <iostream>

using namespace std::chrono_literals;
namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using asio::ip::tcp;

namespace {

// [timed_stream]
asio::awaitable<void> receive_upload(tcp::socket socket) {
  tickwheel::timed_stream<tcp::socket> stream(std::move(socket));
  stream.expires_after(1h);                                             // For the whole upload.
  stream.set_read_idle(30s);                                            // For each silence.
  stream.set_min_read_rate({.bytes_per_second = 240, .grace = 200ms});  // Against a trickle.

  std::array<char, 4096> data{};
  std::size_t total = 0;
  for (;;) {
    const auto [ec, size] =
        co_await stream.async_read_some(asio::buffer(data), asio::as_tuple(asio::use_awaitable));
    total += size;
    if (ec) {
      std::cout << "after " << total << " bytes: " << ec.message() << '\n';
      co_return;
    }
  }
}
// [/timed_stream]

// [tcp_stream]
asio::awaitable<void> read_requests(tcp::socket socket) {
  tickwheel::tcp_stream stream(std::move(socket));  // In place of beast::tcp_stream.
  beast::flat_buffer buffer;
  for (;;) {
    stream.expires_after(200ms);
    http::request<http::string_body> request;
    const auto [ec, size] =
        co_await http::async_read(stream, buffer, request, asio::as_tuple(asio::use_awaitable));
    if (ec == beast::error::timeout) std::cout << "timed out; the socket is closed\n";
    if (ec) co_return;
    std::cout << "got a request for " << request.target() << '\n';
  }
}
// [/tcp_stream]

/// Runs `serve` for a client that sends `text` and then nothing.
void try_out(asio::awaitable<void> (*serve)(tcp::socket), std::string_view text) {
  asio::io_context io;
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  tcp::socket client(io);
  client.connect(acceptor.local_endpoint());
  asio::write(client, asio::buffer(text));
  asio::co_spawn(io, serve(acceptor.accept()), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
}

}  // namespace

int main() try {
  try_out(receive_upload, "the start");
  try_out(read_requests, "GET /first HTTP/1.1\r\n\r\nGET /sec");
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
