#include "echo/rounds.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/tcp_stream.hpp>

#include <sys/resource.h>

namespace bench {
namespace {

using asio::ip::tcp;

/// Beast's stream must own its socket, so the other methods borrow that one.
class tcp_connection {
 public:
  tcp_connection(server& host, asio::io_context& client_io, tcp::acceptor& listener)
      : beast_(host.io), client_(client_io) {
    client_.connect(listener.local_endpoint());
    listener.accept(stream());
    client_.set_option(tcp::no_delay(true));
    stream().set_option(tcp::no_delay(true));
    // A reset leaves no port in TIME_WAIT for the next run to trip over.
    stream().set_option(tcp::socket::linger(true, 0));
  }

  ~tcp_connection() { beast_.close(); }

  tcp::socket& stream() { return beast_.socket(); }
  void send() { asio::write(client_, asio::buffer(request)); }

  bool receive() {
    message reply{};
    asio::read(client_, asio::buffer(reply));
    return reply == request;
  }

  static session with_tcp_stream(tcp_connection& self, server& host) {
    return echo(self.beast_, host, [&stream = self.beast_](auto into) {
      stream.expires_after(idle_limit);
      return stream.async_read_some(into, awaited);
    });
  }

 private:
  static constexpr message request{"ping"};

  boost::beast::tcp_stream beast_;
  tcp::socket client_;
};

/// Raises the open-file limit as far as it goes. A connection takes two files.
std::size_t connections_that_fit(std::size_t wanted) {
  constexpr rlim_t spare = 64;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  check(files.rlim_cur > 2 * spare, "the open-file limit leaves room for connections");
  return std::min<std::size_t>(wanted, (files.rlim_cur - spare) / 2);
}

figures echo_over_tcp(std::size_t wanted) {
  const std::size_t count = connections_that_fit(wanted);
  server host;
  asio::io_context client_io;
  tcp::acceptor listener(client_io, {asio::ip::address_v4::loopback(), 0});
  std::deque<tcp_connection> connections;
  for (std::size_t i = 0; i < count; ++i) connections.emplace_back(host, client_io, listener);
  auto methods = common_methods<tcp_connection>();
  methods.push_back({"tcp_stream", tcp_connection::with_tcp_stream});
  return compare(host, connections, methods, scaled(15));
}

const suite registered([] { add("echo/tcp", 8'000, echo_over_tcp, 1); });

}  // namespace
}  // namespace bench
