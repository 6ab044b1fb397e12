// A server with a context on each core. Its logic is in per_core/server.hpp.

#include "common/console.hpp"
#include "common/network.hpp"
#include "per_core/server.hpp"

#include <boost/asio/signal_set.hpp>

#include <future>
#include <thread>
#include <vector>

using namespace example;

namespace {

asio::awaitable<void> accept_all(tcp::acceptor& acceptor, per_core::server& server) {
  for (;;) {
    const asio::any_io_executor next = server.next_context().get_executor();
    std::optional<tcp::socket> socket = co_await accept_next(acceptor, next);
    if (!socket) co_return;
    server.adopt(std::move(*socket));
  }
}

/// Runs each context on a thread until it is out of work. A failure stops all, and is thrown here.
void run_cores(per_core::server& server, unsigned cores) {
  const auto or_stop = [&](auto work) {
    try {
      work();
    } catch (...) {
      for (unsigned i = 0; i < cores; ++i) server.context(i).stop();
      throw;
    }
  };
  const auto run = [&](unsigned index) { or_stop([&] { server.context(index).run(); }); };
  std::vector<std::future<void>> threads;
  threads.reserve(cores);
  or_stop([&] {
    for (unsigned i = 0; i < cores; ++i) threads.push_back(std::async(std::launch::async, run, i));
  });
  for (auto& thread : threads) thread.get();
}

}  // namespace

int main(int argc, char** argv) try {
  asio::ip::address address = asio::ip::address_v4::loopback();
  std::uint16_t port = 7010;
  per_core::settings config{.cores = std::clamp(std::thread::hardware_concurrency(), 1U, 256U)};
  if (!parse_command_line(
          argc, argv, "Counts hits on the keys that clients send, one on a line. Serves /metrics.",
          {address_option(address, "where to listen"),
           number_option("port", port, "0 picks a free one", 0),
           number_option("cores", config.cores, "contexts, each with a thread", 1, 256),
           duration_option("idle", config.idle, "how long a client may send no request"),
           duration_option("lifetime", config.lifetime, "how long a connection may last"),
           duration_option("busy-lag", config.busy_lag, "the lag at which requests are refused"),
           duration_option("grace", config.grace, "how long a drain may take")})) {
    return 0;
  }

  per_core::server server(config);
  asio::signal_set signals(server.context(0), SIGINT, SIGTERM);
  tcp::acceptor acceptor = listen_on(server.context(0).get_executor(), {address, port});
  signals.async_wait([&](boost::system::error_code /*ec*/, int /*signal*/) {
    acceptor.close();
    server.drain();
    say("draining");
  });
  asio::co_spawn(server.context(0), accept_all(acceptor, server), rethrow);
  run_cores(server, config.cores);
  say("stopped");
} catch (const std::exception& error) {
  return report(error);
}
