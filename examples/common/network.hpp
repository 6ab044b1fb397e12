#pragma once

#include "command_line.hpp"

// Before Asio: some versions use std::exchange without including it.
#include <utility>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <exception>
#include <optional>
#include <string>

namespace example {

namespace asio = boost::asio;
using asio::ip::tcp;

/// `--address`, a numeric one or "localhost".
option address_option(asio::ip::address& value, std::string help);

/// Listens on `where`, and prints the address with the port that was bound.
tcp::acceptor listen_on(const asio::any_io_executor& ex, const tcp::endpoint& where);

/// The next connection, which will use `ex`, or nothing once `acceptor` has been closed. Outlasts
/// errors, such as running out of file descriptors.
asio::awaitable<std::optional<tcp::socket>> accept_next(tcp::acceptor& acceptor,
                                                        asio::any_io_executor ex);

/// The peer's address and port, for a log.
std::string peer_of(const tcp::socket& socket);

/// Ends a coroutine that the program cannot do without: its exception leaves `run()`.
void rethrow(const std::exception_ptr& failure);

/// Ends a coroutine that serves one connection: its exception is logged.
void log_failure(const std::exception_ptr& failure);

}  // namespace example
