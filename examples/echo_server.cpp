// An echo server that closes silent connections. The connections are handled in common/echo.cpp.

#include "common/console.hpp"
#include "common/echo.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/signal_set.hpp>

#include <future>
#include <vector>

using namespace example;
using namespace std::chrono_literals;

namespace {

/// Runs `io` until it is stopped. A failure on one thread stops them all, and is thrown here.
void run_on_threads(asio::io_context& io, unsigned count) {
  std::vector<std::future<void>> threads;
  const auto or_stop = [&io](auto work) {
    try {
      work();
    } catch (...) {
      io.stop();
      throw;
    }
  };
  const auto run = [&] { or_stop([&] { io.run(); }); };
  or_stop([&] {
    while (threads.size() < count) threads.push_back(std::async(std::launch::async, run));
  });
  for (auto& thread : threads) thread.get();
}

}  // namespace

int main(int argc, char** argv) try {
  asio::ip::address address = asio::ip::address_v4::loopback();
  std::uint16_t port = 7007;
  std::chrono::nanoseconds idle = 30s;
  unsigned threads = 1;
  if (!parse_command_line(argc, argv, "Echoes what clients send, and closes those that go silent.",
                          {address_option(address, "where to listen"),
                           number_option("port", port, "0 picks a free one", 0),
                           duration_option("idle", idle, "how long a client may be silent"),
                           number_option("threads", threads, "threads that serve", 1, 256)})) {
    return 0;
  }

  asio::io_context io;
  asio::signal_set signals(io, SIGINT, SIGTERM);
  signals.async_wait([&](boost::system::error_code, int) { io.stop(); });

  start_echo_server(listen_on(io.get_executor(), {address, port}), idle,
                    [idle](const tcp::socket& socket) {
                      say("closing ", peer_of(socket), ": silent for ", describe(idle));
                    });
  run_on_threads(io, threads);
  // Destroying the context unwinds each connection's coroutine, which closes its socket.
  say("stopped");
} catch (const std::exception& error) {
  return report(error);
}
