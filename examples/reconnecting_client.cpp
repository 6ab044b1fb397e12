// Follows a chat_server, and reconnects with backoff whenever the connection is lost.

#include "common/console.hpp"
#include "common/network.hpp"

#include <tickwheel/async_retry.hpp>
#include <tickwheel/async_sleep.hpp>
#include <tickwheel/backoff.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>

using namespace example;
using namespace std::chrono_literals;
using boost::system::error_code;
using std::chrono::nanoseconds;

namespace {

struct settings {
  asio::ip::address address = asio::ip::address_v4::loopback();
  std::uint16_t port = 7008;
  nanoseconds initial = 100ms;
  nanoseconds max = 30s;
  nanoseconds silence = 1min;
  unsigned attempts = 0;
};

// [async_retry]
asio::awaitable<error_code> dial(tcp::socket& socket, tcp::endpoint server, settings config) {
  const tickwheel::retry_policy policy{
      .initial = config.initial,
      .max = config.max,
      .jitter = tickwheel::jitter_mode::full,  // So that clients do not all return at once.
      .max_attempts = config.attempts,
      .attempt_limit = 5s,
      .on_retry = [](const tickwheel::retry_failure& failure, nanoseconds delay) {
        say("attempt ", failure.attempt, ": ", failure.error.message(), "; next in ",
            describe(delay));
      }};
  const auto attempt = [&] {
    socket.close();  // A socket whose connect failed cannot be used again.
    return socket.async_connect(server, asio::deferred);
  };
  error_code ec;
  co_await tickwheel::async_retry(socket.get_executor(), policy, attempt,
                                  asio::redirect_error(asio::use_awaitable, ec));
  co_return ec;
}
// [/async_retry]

/// Prints the server's lines and answers its pings. Returns why the connection ended.
asio::awaitable<error_code> follow(tcp::socket& socket, nanoseconds silence) {
  constexpr std::size_t longest_line = 65'536;
  constexpr std::string_view pong = "PONG\n";
  error_code ec;
  const auto token = tickwheel::timeout(silence, asio::redirect_error(asio::use_awaitable, ec));
  std::string input;
  while (!ec) {
    const std::size_t size = co_await asio::async_read_until(
        socket, asio::dynamic_buffer(input, longest_line), '\n', token);
    if (ec) break;
    const std::string line = input.substr(0, size - 1);
    input.erase(0, size);
    if (line == "PING") {
      co_await asio::async_write(socket, asio::buffer(pong), token);
    } else if (line != "HEARTBEAT") {
      say("< ", line);
    }
  }
  co_return ec;
}

asio::awaitable<void> stay_connected(settings config) {
  const tcp::endpoint server(config.address, config.port);
  // A server that accepts and then hangs up fails no attempt, but needs a rest all the same.
  tickwheel::backoff rests({.initial = config.initial, .max = config.max});
  for (;;) {
    tcp::socket socket(co_await asio::this_coro::executor);
    error_code ec = co_await dial(socket, server, config);
    if (ec) throw std::runtime_error(join("gave up on ", server, ": ", ec.message()));
    say("connected to ", server);

    const auto since = std::chrono::steady_clock::now();
    ec = co_await follow(socket, config.silence);
    socket.close();
    say("connection lost: ", ec.message());
    if (std::chrono::steady_clock::now() - since > config.max) rests.reset();
    co_await tickwheel::async_sleep(rests.next(), asio::use_awaitable);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  settings config;
  if (!parse_command_line(
          argc, argv, "Prints what a chat server sends, and reconnects when that fails.",
          {address_option(config.address, "the server's address"),
           number_option("port", config.port, "the server's port", 1),
           duration_option("initial", config.initial, "the first delay, before jitter"),
           duration_option("max", config.max, "the longest delay"),
           duration_option("silence", config.silence, "reconnect after this long without a line"),
           number_option("attempts", config.attempts, "give up after so many; 0 never does", 0)})) {
    return 0;
  }
  if (config.max < config.initial) throw usage_error("--max must be at least --initial");

  asio::io_context io;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&](error_code, int) { io.stop(); });
  asio::co_spawn(io, stay_connected(config), &rethrow);
  io.run();
  say("stopped");
} catch (const std::exception& error) {
  return report(error);
}
