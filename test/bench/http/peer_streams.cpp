#include "http/session.hpp"
#include "http/streams.hpp"

#include <tickwheel/detail/asio/intercept.hpp>
#include <tickwheel/detail/support/platform.hpp>

#include <boost/beast/core/tcp_stream.hpp>

namespace bench {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;
using tickwheel::detail::intercept;

/// What it costs just to wrap a socket's operations in the usual way: it moves each handler once,
/// reads the coarse clock and counts. It enforces nothing.
class floor_stream {
 public:
  using executor_type = tcp::socket::executor_type;

  explicit floor_stream(tcp::socket socket) : socket_(std::move(socket)) {}

  executor_type get_executor() noexcept { return socket_.get_executor(); }

  void expires_after(std::chrono::seconds limit) noexcept {
    deadline_ = tickwheel::detail::platform::coarse_now() + limit;
  }

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    socket_.async_read_some(buffers, intercept(std::forward<Handler>(handler), begin()));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    socket_.async_write_some(buffers, intercept(std::forward<Handler>(handler), begin()));
  }

 private:
  struct ending {
    template <class Handler>
    void operator()(Handler&& handler, error_code ec, std::size_t size) const {
      --*pending;
      std::forward<Handler>(handler)(ec, size);
    }

    int* pending;
  };

  ending begin() noexcept {
    ++pending_;
    return {&pending_};
  }

  tcp::socket socket_;
  std::chrono::steady_clock::time_point deadline_;
  int pending_ = 0;
};

}  // namespace

void serve_bare(tcp::socket socket) { session<tcp::socket>::start(std::move(socket)); }
void serve_floor(tcp::socket socket) { session<floor_stream>::start(std::move(socket)); }
void serve_beast(tcp::socket socket) {
  session<boost::beast::tcp_stream>::start(std::move(socket));
}

}  // namespace bench
