#pragma once

#include "support/fixture.hpp"

#if defined(__linux__)

#include <netinet/tcp.h>
#include <poll.h>

/// Connected loopback sockets with buffers of a fixed size, and with Ethernet's segments.
/// Loopback's own are so large that a small window would stall on the kernel's timers, which run on
/// real time.
inline std::pair<tcp::socket, tcp::socket> small_tcp_pair(const asio::any_io_executor& ex,
                                                          int buffer_size) {
  const auto open = [&](auto& socket) {
    socket.open(tcp::v4());
    socket.set_option(tcp::socket::send_buffer_size(buffer_size));
    socket.set_option(tcp::socket::receive_buffer_size(buffer_size));
    socket.set_option(tcp::no_delay(true));
    const int segment = 1460;
    BOOST_TEST_REQUIRE(
        setsockopt(socket.native_handle(), IPPROTO_TCP, TCP_MAXSEG, &segment, sizeof segment) == 0);
  };
  tcp::acceptor acceptor(ex);
  open(acceptor);
  acceptor.bind({asio::ip::address_v4::loopback(), 0});
  acceptor.listen();
  tcp::socket local(ex);
  open(local);
  local.connect(acceptor.local_endpoint());
  return {std::move(local), tcp::socket(acceptor.accept(ex))};
}

/// Keeps virtual time from running ahead of the kernel: has `to` acknowledge what it has, and waits
/// for more if it has nothing while `from` does.
inline void let_kernel_deliver(tcp::socket& from, tcp::socket& to) {
  if (!from.is_open() || !to.is_open()) return;
  const int on = 1;
  setsockopt(to.native_handle(), IPPROTO_TCP, TCP_QUICKACK, &on, sizeof on);
  pollfd readable{to.native_handle(), POLLIN, 0};
  while (detail::platform::unsent_bytes(from.native_handle()).value_or(0) != 0 &&
         poll(&readable, 1, 1) == 0) {
  }
}

/// Reads up to `most` bytes that `from` has sent or queued, and appends them to `into`.
inline void take_from(tcp::socket& from, tcp::socket& to, std::size_t most, std::string& into) {
  for (;;) {
    let_kernel_deliver(from, to);
    const std::size_t size = std::min(most, to.available());
    if (size == 0) return;
    into.resize(into.size() + size);
    most -= asio::read(to, asio::buffer(into) + (into.size() - size));
  }
}

#endif
