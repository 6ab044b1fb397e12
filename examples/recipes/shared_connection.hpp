#pragma once

#include <tickwheel/delay_queue.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/wheel_timer.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

namespace example {

namespace asio = boost::asio;

// [shared_connection]
/// Many calls at once on one socket. A request is a line, `ID TEXT`, and its reply has the same ID.
class shared_connection : public std::enable_shared_from_this<shared_connection> {
 public:
  explicit shared_connection(asio::ip::tcp::socket socket)
      : socket_(std::move(socket)), outbox_(socket_.get_executor()) {}

  /// Reads and writes until the connection fails or is closed.
  void start() {
    const auto ended = [self = shared_from_this()](const std::exception_ptr&) { self->close(); };
    asio::co_spawn(socket_.get_executor(), read_replies(), ended);
    asio::co_spawn(socket_.get_executor(), write_requests(), ended);
  }

  /// Throws `system_error`, with `tickwheel::error::timeout` or `asio::error::not_connected`.
  asio::awaitable<std::string> call(std::string text, std::chrono::nanoseconds limit) {
    if (text.find('\n') != std::string::npos) throw std::invalid_argument("a request is one line");
    if (!socket_.is_open()) throw boost::system::system_error(asio::error::not_connected);
    const std::string id = std::to_string(++last_id_);
    const auto request = outbox_.push_after(std::chrono::seconds(0), id + ' ' + text + '\n');
    const auto forget = [self = shared_from_this(), &id, &request](pending_call* /*call*/) {
      self->calls_.erase(id);
      self->outbox_.erase(request);
    };
    pending_call mine{.wake_up{socket_.get_executor(), std::chrono::nanoseconds::max()}, .reply{}};
    const std::unique_ptr<pending_call, decltype(forget)> however_it_ends(&mine, forget);
    calls_.emplace(id, &mine);

    const auto [ec] = co_await mine.wake_up.async_wait(
        tickwheel::timeout(limit, asio::as_tuple(asio::use_awaitable)));
    if (mine.reply) co_return std::move(*mine.reply);
    throw boost::system::system_error(socket_.is_open() ? ec : asio::error::not_connected);
  }

  void close() {
    boost::system::error_code ignored;
    socket_.close(ignored);
    outbox_.close();
    for (const auto& [id, waiting] : calls_) waiting->wake_up.cancel();
  }

 private:
  struct pending_call {
    tickwheel::wheel_timer wake_up;  // Never expires. The reply cancels it.
    std::optional<std::string> reply;
  };

  asio::awaitable<void> read_replies() {
    constexpr std::size_t longest_line = 1 << 20;
    for (std::string input;;) {
      co_await asio::async_read_until(socket_, asio::dynamic_buffer(input, longest_line), '\n',
                                      asio::use_awaitable);
      // Take all that has arrived in this one step. A limit waits for only a few.
      asio::read(socket_, asio::dynamic_buffer(input), asio::transfer_exactly(socket_.available()));
      std::string_view rest = input;
      for (auto end = rest.find('\n'); end != std::string_view::npos; end = rest.find('\n')) {
        take_reply(rest.substr(0, end));
        rest.remove_prefix(end + 1);
      }
      input.erase(0, input.size() - rest.size());
      if (input.size() >= longest_line) co_return;
    }
  }

  void take_reply(std::string_view line) {
    const std::size_t space = line.find(' ');
    const auto found = calls_.find(std::string(line.substr(0, space)));
    if (space == std::string_view::npos || found == calls_.end()) return;  // Late, or no reply.
    found->second->reply = line.substr(space + 1);
    found->second->wake_up.cancel();
  }

  // No caller writes, so a call that times out cannot leave half a request on the wire.
  asio::awaitable<void> write_requests() {
    for (;;) {
      std::string output = co_await outbox_.async_pop(asio::use_awaitable);
      while (const auto more = outbox_.try_pop()) output += *more;
      co_await asio::async_write(socket_, asio::buffer(output), asio::use_awaitable);
    }
  }

  asio::ip::tcp::socket socket_;
  tickwheel::delay_queue<std::string> outbox_;
  std::unordered_map<std::string, pending_call*> calls_;
  std::uint64_t last_id_ = 0;
};
// [/shared_connection]

}  // namespace example
