#include "echo/rounds.hpp"

#include <tickwheel/tcp_stream.hpp>

#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/basic_stream.hpp>

#include <sys/resource.h>

namespace bench {
namespace {

using protocol = asio::local::stream_protocol;

asio::io_context& client_context() {
  static asio::io_context never_run;
  return never_run;
}

template <class Stream>
struct over_sockets {
  explicit over_sockets(asio::io_context& io) : stream(connected(io)) {}

  protocol::socket connected(asio::io_context& io) {
    protocol::socket near(io);
    asio::local::connect_pair(near, client);
    return near;
  }

  void send() { asio::write(client, asio::buffer(request)); }
  void hang_up() { client.close(); }

  bool receive() {
    message reply{};
    asio::read(client, asio::buffer(reply));
    return reply == request;
  }

  static constexpr message request{"ping"};

  protocol::socket client{client_context()};
  Stream stream;
};

/// Raises the open-file limit as far as it goes, and returns how many socket pairs fit.
std::size_t pairs_that_fit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return (files.rlim_cur / 2) - 32;
}

/// Three methods at a time, to stay within a common limit on open files.
template <class Ours>
figures beside_beast(std::size_t count) {
  check(pairs_that_fit() >= 3 * count, "the open-file limit leaves room for the connections");
  return compare(
      {serving<over_sockets>("bare", count, bare<protocol::socket>),
       serving<over_sockets>("beast", count, with_deadline<boost::beast::basic_stream<protocol>>),
       serving<over_sockets>("ours", count, with_deadline<Ours>)},
      scaled(600), 60);
}

const suite registered([] {
  add("sockets/timed_stream", 3000, beside_beast<tickwheel::timed_stream<protocol::socket>>, 3);
  add("sockets/tcp_stream", 3000, beside_beast<tickwheel::basic_stream<protocol>>, 3);
});

}  // namespace
}  // namespace bench
