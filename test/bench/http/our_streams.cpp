#include "http/session.hpp"
#include "http/streams.hpp"

#include <tickwheel/tcp_stream.hpp>
#include <tickwheel/timed_stream.hpp>

namespace bench {

using boost::asio::ip::tcp;

void serve_tcp_stream(tcp::socket socket) {
  session<tickwheel::tcp_stream>::start(std::move(socket));
}

void serve_timed_stream(tcp::socket socket) {
  session<tickwheel::timed_stream<tcp::socket>>::start(std::move(socket));
}

}  // namespace bench
