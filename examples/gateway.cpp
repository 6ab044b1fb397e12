// The gateway of gateway/gateway.hpp, on one loopback connection to a backend with bad habits.
//
// A request is the line "ID MILLISECONDS TEXT", and a reply is "ID STATUS TEXT".

#include "gateway/gateway.hpp"
#include "common/console.hpp"
#include "common/network.hpp"

#include <tickwheel/async_sleep.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <map>

using namespace example;
using boost::system::error_code;

namespace {

/// Both ends speak in lines of two numbers and a word.
class connection {
 public:
  explicit connection(tcp::socket socket) : socket_(std::move(socket)) {
    socket_.set_option(tcp::no_delay(true));
    asio::co_spawn(socket_.get_executor(), write_all(), asio::detached);
  }

  void send(std::uint64_t id, std::int64_t number, const std::string& text) {
    outbox_.async_send(error_code(), join(id, ' ', number, ' ', text, '\n'), asio::detached);
  }

  /// Ends with an exception when either end closes.
  asio::awaitable<void> read_all(std::function<void(std::uint64_t, int, std::string)> on_line) {
    for (std::string buffer;;) {
      const std::size_t size = co_await asio::async_read_until(
          socket_, asio::dynamic_buffer(buffer, 4096), '\n', asio::use_awaitable);
      std::istringstream line(buffer.substr(0, size));
      buffer.erase(0, size);
      std::uint64_t id = 0;
      int number = 0;
      if (std::string text; line >> id >> number >> text) on_line(id, number, text);
    }
  }

  void close() {
    outbox_.close();
    socket_.close();
  }

 private:
  asio::awaitable<void> write_all() {
    while (true) {
      const std::string line = co_await outbox_.async_receive(asio::use_awaitable);
      co_await asio::async_write(socket_, asio::buffer(line), asio::use_awaitable);
    }
  }

  tcp::socket socket_;
  asio::experimental::channel<void(error_code, std::string)> outbox_{socket_.get_executor(), 64};
};

asio::awaitable<void> be_backend(connection& link) {
  std::map<std::string, int> seen;
  co_await link.read_all([&](std::uint64_t id, int /*milliseconds*/, const std::string& text) {
    const bool first_time = ++seen[text] == 1;
    if (text == "lost" || (text == "slow" && first_time)) return;
    link.send(id, text == "flaky" && first_time ? 503 : 200, text);
  });
}

asio::awaitable<void> report_call(gateway& front, std::string text, std::chrono::seconds allowed) {
  const tickwheel::time_budget budget(co_await asio::this_coro::executor, allowed);
  try {
    const reply answer = co_await front.call("first-user", text, budget);
    say(text, ": ", answer.status);
  } catch (const boost::system::system_error& failure) {
    say(text, ": ", failure.code().message());
  }
}

asio::awaitable<void> use(gateway& front) {
  for (const char* text : {"quick", "slow", "flaky"}) co_await report_call(front, text, 10s);
  asio::co_spawn(co_await asio::this_coro::executor, report_call(front, "lost", 1s), &rethrow);
  co_await tickwheel::async_sleep(10ms, asio::use_awaitable);
  say("calls in this session: ", front.calls_by("first-user"));
  const bool drained = co_await front.drain(10s);
  say(drained ? "drained" : "gave up draining");
  co_await report_call(front, "late", 1s);
}

}  // namespace

int main() {
  asio::io_context io;
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  tcp::socket socket(io);
  socket.connect(acceptor.local_endpoint());
  connection upstream(std::move(socket));
  connection backend(acceptor.accept());

  gateway front(io.get_executor(),
                [&](const request& r) { upstream.send(r.id, r.time_left / 1ms, r.text); });
  const auto on_reply = [&](std::uint64_t id, int status, std::string text) {
    front.on_reply(id, {status, std::move(text)});
  };
  asio::co_spawn(io, upstream.read_all(on_reply), asio::detached);
  asio::co_spawn(io, be_backend(backend), asio::detached);
  asio::co_spawn(io, use(front), [&](const std::exception_ptr& failure) {
    upstream.close();
    backend.close();
    rethrow(failure);
  });
  io.run();
}
