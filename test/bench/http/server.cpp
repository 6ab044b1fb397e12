// A Beast HTTP server with a strand for each connection, on one thread. The argument chooses its
// stream. It listens on loopback, prints its port, and runs until it is killed.

#include <tickwheel/tcp_stream.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>

#include <iostream>
#include <span>

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using boost::system::error_code;

template <class Stream>
class session : public std::enable_shared_from_this<session<Stream>> {
 public:
  explicit session(tcp::socket socket) : stream_(std::move(socket)) {
    response_.body() = "hello\n";
    response_.prepare_payload();
  }

  void read() {
    request_ = {};
    if constexpr (!std::same_as<Stream, tcp::socket>)
      stream_.expires_after(std::chrono::seconds(30));
    http::async_read(stream_, buffer_, request_, then(&session::write));
  }

 private:
  struct step {
    void operator()(error_code ec, std::size_t /*size*/) const {
      if (!ec) std::invoke(action, *self);
    }

    std::shared_ptr<session> self;
    void (session::*action)();
  };

  step then(void (session::*action)()) { return {this->shared_from_this(), action}; }
  void write() { http::async_write(stream_, response_, then(&session::read)); }

  Stream stream_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

template <class Stream>
void accept(asio::io_context& io, tcp::acceptor& acceptor) {
  acceptor.async_accept(asio::make_strand(io), [&](error_code ec, tcp::socket socket) {
    if (!ec) std::make_shared<session<Stream>>(std::move(socket))->read();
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
