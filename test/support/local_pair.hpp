#pragma once

#include "support/fixture.hpp"

// Unlike TCP, local sockets move no data behind a test's back. Asio cannot pair them on Windows.
#if defined(_WIN32)

using local_socket = tcp::socket;

inline void join_sockets(local_socket& a, local_socket& b) {
  tcp::acceptor acceptor(a.get_executor(), {asio::ip::address_v4::loopback(), 0});
  a.connect(acceptor.local_endpoint());
  acceptor.accept(b);
}

#else

using local_socket = asio::local::stream_protocol::socket;

inline void join_sockets(local_socket& a, local_socket& b) { asio::local::connect_pair(a, b); }

#endif
