#pragma once

#include "network.hpp"

#include <chrono>
#include <functional>

namespace example {

/// Called on the connection's strand, just before it is closed for silence.
using reap_handler = std::function<void(const tcp::socket&)>;

/// Echoes what each client sends, and closes a connection that makes no progress for `idle`. Any
/// number of threads may run the acceptor's context.
void start_echo_server(tcp::acceptor acceptor, std::chrono::nanoseconds idle, reap_handler on_reap);

}  // namespace example
