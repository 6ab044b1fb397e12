// A test of a real client, with its resolver, retries and limits, against a server on loopback.
// The sockets are real and the clock is virtual, so a minute of timeouts takes a moment.

#include <tickwheel/async_retry.hpp>
#include <tickwheel/run_virtual.hpp>
#include <tickwheel/timeout.hpp>
#include <tickwheel/wall_timer.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/connect.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include <iostream>
#include <string>
#include <vector>

namespace asio = boost::asio;
using asio::use_awaitable;
using asio::ip::tcp;
using namespace std::chrono_literals;

namespace {

// [client]
asio::awaitable<std::string> fetch(std::string port) {
  const auto executor = co_await asio::this_coro::executor;
  auto& wheel = asio::use_service<tickwheel::wheel_timer_service>(executor.context());
  tcp::socket socket(executor);
  {
    // The resolver runs on another thread. On the real clock, the hold does nothing.
    const tickwheel::time_hold hold = wheel.hold_time();
    tcp::resolver resolver(executor);
    const auto peers = co_await resolver.async_resolve("127.0.0.1", port, use_awaitable);
    co_await asio::async_connect(socket, peers, use_awaitable);
  }
  std::string reply;
  co_await asio::async_read_until(socket, asio::dynamic_buffer(reply), '\n',
                                  tickwheel::timeout(30s, use_awaitable));
  co_return reply;
}
// [/client]

/// Leaves two clients waiting, and answers the third.
asio::awaitable<void> serve(tcp::acceptor& acceptor) {
  std::vector<tcp::socket> clients;
  while (clients.size() < 3) clients.push_back(co_await acceptor.async_accept(use_awaitable));
  co_await asio::async_write(clients.back(), asio::buffer(std::string_view("hello\n")),
                             use_awaitable);
}

void test_the_client() {
  // [test]
  asio::io_context io;
  // The settle time covers what no hold does: here, the reply's way through the kernel.
  auto& wheel = asio::make_service<tickwheel::wheel_timer_service>(
      io, tickwheel::wheel_options{.virtual_time = true, .settle_time = 20ms});
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  asio::co_spawn(io, serve(acceptor), asio::detached);

  const auto start = wheel.now();
  const auto attempt = [&] { return fetch(std::to_string(acceptor.local_endpoint().port())); };
  tickwheel::async_retry(io, {.initial = 1s, .jitter = tickwheel::jitter_mode::none}, attempt,
                         [&](const std::exception_ptr& failure, const std::string& reply) {
                           if (failure) std::rethrow_exception(failure);
                           std::cout << "after " << (wheel.now() - start) / 1s << " s: " << reply;
                         });
  tickwheel::run_virtual(io);  // Two timeouts of 30 s, and pauses of 1 s and 2 s.
  // [/test]
}

void show_what_is_pending() {
  // [describe]
  asio::io_context io;
  auto& wheel = asio::make_service<tickwheel::wheel_timer_service>(
      io, tickwheel::wheel_options{.track_origins = true});
  tickwheel::wheel_timer forgotten(io, 1h);
  forgotten.async_wait(asio::detached);

  std::cout << wheel.describe_pending();
  // 1 pending
  //   1 x wheel_timer at server.cpp:42: nearest in 3600 s, farthest in 3600 s
  // [/describe]
}

void step_the_wall_clock() {
  // [wall_timer]
  asio::io_context io;
  auto& wheel = asio::make_service<tickwheel::wheel_timer_service>(
      io, tickwheel::wheel_options{.virtual_time = true});
  const auto start = wheel.now();

  tickwheel::wall_timer lease(io, wheel.wall_now() + 2h);
  lease.async_wait([&](boost::system::error_code ec) {
    if (!ec) std::cout << "the lease ended after " << (wheel.now() - start) / 1h << " h\n";
  });
  wheel.step_wall_clock(-3h);  // So it takes five hours.
  tickwheel::run_virtual(io);
  // [/wall_timer]
}

}  // namespace

int main() {
  test_the_client();
  show_what_is_pending();
  step_the_wall_clock();
}
