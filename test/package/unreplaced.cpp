// A part of the same program that keeps Asio's own timer.

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>

bool use_timer(boost::asio::steady_timer& timer) {
  timer.async_wait([](boost::system::error_code) {});
  return timer.cancel() == 1;
}

bool use_own_timer(boost::asio::io_context& io) {
  boost::asio::steady_timer timer(io, std::chrono::hours(1));
  return use_timer(timer);
}
