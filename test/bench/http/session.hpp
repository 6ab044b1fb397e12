#pragma once

// One connection of a Beast keep-alive server, as in Beast's own examples.

#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include <chrono>
#include <functional>
#include <memory>

namespace bench {

/// A stream that has a deadline gets a new one for each request.
template <class Stream>
class session : public std::enable_shared_from_this<session<Stream>> {
 public:
  static void start(boost::asio::ip::tcp::socket socket) {
    std::make_shared<session>(std::move(socket))->read();
  }

  explicit session(boost::asio::ip::tcp::socket socket) : stream_(std::move(socket)) {
    response_.body() = "hello\n";
    response_.prepare_payload();
  }

 private:
  static constexpr std::chrono::seconds limit{30};

  struct step {
    void operator()(boost::system::error_code ec, std::size_t /*size*/) const {
      if (!ec) std::invoke(action, *self);
    }

    std::shared_ptr<session> self;
    void (session::*action)();
  };

  step then(void (session::*action)()) { return {this->shared_from_this(), action}; }

  void read() {
    request_ = {};
    if constexpr (requires { stream_.expires_after(limit); }) stream_.expires_after(limit);
    boost::beast::http::async_read(stream_, buffer_, request_, then(&session::write));
  }

  void write() { boost::beast::http::async_write(stream_, response_, then(&session::read)); }

  Stream stream_;
  boost::beast::flat_buffer buffer_;
  boost::beast::http::request<boost::beast::http::empty_body> request_;
  boost::beast::http::response<boost::beast::http::string_body> response_;
};

}  // namespace bench
