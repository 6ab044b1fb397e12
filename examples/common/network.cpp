#include "network.hpp"

#include "console.hpp"

#include <tickwheel/async_sleep.hpp>

#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

namespace example {

using namespace std::chrono_literals;
using boost::system::error_code;

option address_option(asio::ip::address& value, std::string help) {
  const auto set = [&value](std::string_view text) {
    std::string numeric(text == "localhost" ? "127.0.0.1" : text);
    if (text.starts_with('[') && text.ends_with(']')) numeric = text.substr(1, text.size() - 2);
    error_code ec;
    value = asio::ip::make_address(numeric, ec);
    if (ec) throw usage_error(join('"', text, "\" is not an IP address, such as 127.0.0.1 or ::1"));
  };
  return {"address", "IP", std::move(help), value.to_string(), set};
}

tcp::acceptor listen_on(const asio::any_io_executor& ex, const tcp::endpoint& where) try {
  tcp::acceptor acceptor(ex, where);
  say("listening on ", acceptor.local_endpoint());
  return acceptor;
} catch (const boost::system::system_error& error) {
  throw std::runtime_error(join("cannot listen on ", where, ": ", error.code().message()));
}

asio::awaitable<std::optional<tcp::socket>> accept_next(tcp::acceptor& acceptor,
                                                        asio::any_io_executor ex) {
  error_code reported;
  while (acceptor.is_open()) {
    error_code ec;
    tcp::socket socket(ex);
    co_await acceptor.async_accept(socket, asio::redirect_error(asio::use_awaitable, ec));
    if (!acceptor.is_open()) break;
    if (!ec) co_return std::move(socket);
    if (ec != std::exchange(reported, ec)) say("cannot accept: ", ec.message(), "; retrying");
    // The connection stays in the backlog, so trying again at once would spin.
    co_await tickwheel::async_sleep(100ms, asio::use_awaitable);
  }
  co_return std::nullopt;
}

std::string peer_of(const tcp::socket& socket) {
  error_code ec;
  const tcp::endpoint peer = socket.remote_endpoint(ec);
  return ec ? "a departed peer" : join(peer);
}

void rethrow(const std::exception_ptr& failure) {
  if (failure) std::rethrow_exception(failure);
}

void log_failure(const std::exception_ptr& failure) try {
  rethrow(failure);
} catch (const std::exception& error) {
  say("a connection failed: ", error.what());
}

}  // namespace example
