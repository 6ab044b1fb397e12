// wheel_timer with callbacks. It is used exactly as asio::steady_timer is.

#include <tickwheel/wheel_timer.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>

namespace asio = boost::asio;
using namespace std::chrono_literals;

int main() {
  // [callback_wait]
  asio::io_context io;
  tickwheel::wheel_timer timer(io, 100ms);
  timer.async_wait([](boost::system::error_code ec) {
    if (!ec) std::cout << "100 ms have passed\n";
  });
  io.run();
  // [/callback_wait]

  // [cancel]
  timer.expires_after(1h);
  timer.async_wait([](boost::system::error_code ec) {
    if (ec == asio::error::operation_aborted) std::cout << "the one-hour wait was cancelled\n";
  });
  timer.cancel();
  // [/cancel]
  io.restart();
  io.run();
}
