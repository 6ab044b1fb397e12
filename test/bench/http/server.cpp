// A Beast HTTP server with a strand for each connection, on one thread. The argument chooses its
// stream. It listens on loopback, prints its port, and runs until it is killed.

#include "http/session.hpp"

#include <tickwheel/tcp_stream.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/tcp_stream.hpp>

#include <iostream>
#include <span>

namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

template <class Stream>
void accept(asio::io_context& io, tcp::acceptor& acceptor) {
  acceptor.async_accept(asio::make_strand(io), [&](error_code ec, tcp::socket socket) {
    if (!ec) bench::session<Stream>::start(std::move(socket));
    accept<Stream>(io, acceptor);
  });
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view stream = argc == 2 ? std::span(argv, 2)[1] : "";
  asio::io_context io(1);
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  if (stream == "beast") {
    accept<boost::beast::tcp_stream>(io, acceptor);
#if !defined(TICKWHEEL_REPLACES_STEADY_TIMER)
  } else if (stream == "socket") {
    accept<tcp::socket>(io, acceptor);
  } else if (stream == "tickwheel") {
    accept<tickwheel::tcp_stream>(io, acceptor);
#endif
  } else {
    std::cerr << "Usage: bench_http socket|beast|tickwheel, or bench_http_replaced beast\n";
    return 2;
  }
  std::cout << acceptor.local_endpoint().port() << '\n' << std::flush;
  io.run();
}
