// A client for echo_server, with a limit on each step inside a deadline for the whole job.

#include "common/console.hpp"
#include "common/network.hpp"

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/deadline.hpp>
#include <tickwheel/time_budget.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

using namespace example;
using namespace std::chrono_literals;
using std::chrono::nanoseconds;

namespace {

struct settings {
  asio::ip::address address = asio::ip::address_v4::loopback();
  std::uint16_t port = 7007;
  unsigned count = 3;
  nanoseconds pause = 100ms;
  nanoseconds step = 2s;
  nanoseconds total = 10s;
};

// [timeout]
asio::awaitable<std::string> ask(tcp::socket& socket, std::string request, nanoseconds limit) {
  // Each operation has `limit` to itself, and throws tickwheel::error::timeout past it.
  co_await asio::async_write(socket, asio::buffer(request),
                             tickwheel::timeout(limit, asio::use_awaitable));
  std::string reply(request.size(), '\0');
  co_await asio::async_read(socket, asio::buffer(reply),
                            tickwheel::timeout(limit, asio::use_awaitable));
  co_return reply;
}
// [/timeout]

asio::awaitable<void> converse(settings config) {
  tcp::socket socket(co_await asio::this_coro::executor);
  const tcp::endpoint server(config.address, config.port);
  co_await socket.async_connect(server, tickwheel::timeout(config.step, asio::use_awaitable));
  for (unsigned done = 0; done < config.count; ++done) {
    if (done != 0) co_await tickwheel::async_sleep(config.pause, asio::use_awaitable);
    const std::string reply = co_await ask(socket, join("request ", done + 1), config.step);
    say("echoed: ", reply);
  }
}

asio::awaitable<void> run_job(settings config) {
  // [deadline]
  const tickwheel::time_budget budget(co_await asio::this_coro::executor, config.total);
  try {
    // Limits nest, and the earlier wins: the deadline cancels whichever step is under way.
    co_await tickwheel::deadline(budget, converse(config));
  } catch (const boost::system::system_error& error) {
    if (error.code() != tickwheel::error::timeout) throw;
    throw std::runtime_error(budget.expired() ? "the job took longer than " + describe(config.total)
                                              : "a step took longer than " + describe(config.step));
  }
  // [/deadline]
}

}  // namespace

int main(int argc, char** argv) try {
  settings config;
  if (!parse_command_line(argc, argv, "Sends requests to an echo server, within time limits.",
                          {address_option(config.address, "the server's address"),
                           number_option("port", config.port, "the server's port", 1),
                           number_option("count", config.count, "how many requests", 1),
                           duration_option("pause", config.pause, "between requests"),
                           duration_option("step", config.step, "for each connect, write or read"),
                           duration_option("total", config.total, "for the whole job")})) {
    return 0;
  }

  asio::io_context io;
  asio::co_spawn(io, run_job(config), &rethrow);
  try {
    io.run();
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(
        join(tcp::endpoint(config.address, config.port), ": ", error.code().message()));
  }
  say("done");
} catch (const std::exception& error) {
  return report(error);
}
