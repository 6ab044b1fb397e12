// Beast's stream with `steady_timer` replaced. The two classes that hold its timers are renamed, so
// that the program can have Beast's stream on Asio's timer as well.

// NOLINTBEGIN(readability-identifier-naming)
#define basic_stream basic_stream_on_tickwheel
#define stream_base stream_base_on_tickwheel
// NOLINTEND(readability-identifier-naming)

#include <tickwheel/replace_steady_timer.hpp>

#include "http/session.hpp"
#include "http/streams.hpp"

#include <boost/beast/core/tcp_stream.hpp>

namespace bench {

void serve_replaced(boost::asio::ip::tcp::socket socket) {
  session<boost::beast::tcp_stream>::start(std::move(socket));
}

}  // namespace bench
