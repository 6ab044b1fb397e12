#pragma once

// Each function starts a session on one kind of stream.

#include <boost/asio/ip/tcp.hpp>

namespace bench {

void serve_bare(boost::asio::ip::tcp::socket socket);
void serve_floor(boost::asio::ip::tcp::socket socket);
void serve_beast(boost::asio::ip::tcp::socket socket);
void serve_replaced(boost::asio::ip::tcp::socket socket);
void serve_tcp_stream(boost::asio::ip::tcp::socket socket);
void serve_timed_stream(boost::asio::ip::tcp::socket socket);

}  // namespace bench
