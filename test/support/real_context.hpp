#pragma once

#include "support/fixture.hpp"
#include "support/local_pair.hpp"

#include <cstdlib>

#if TICKWHEEL_ASIO_VERSION >= 103400
#include TICKWHEEL_ASIO_HEADER(config.hpp)
#endif

/// A context on the real clock. TICKWHEEL_TEST_ASIO_CONFIG may hold settings for its reactor.
struct real_context {
#if TICKWHEEL_ASIO_VERSION >= 103400
  static std::string settings() {
    const char* const text = std::getenv("TICKWHEEL_TEST_ASIO_CONFIG");  // NOLINT(concurrency-*)
    return text == nullptr ? "" : text;
  }

  asio::io_context io{asio::config_from_string(settings())};
#else
  asio::io_context io;
#endif
};

/// Two sockets, of which the test plays the peer's.
struct connection {
  explicit connection(const asio::any_io_executor& ex) : ours(ex), theirs(ex) {
    join_sockets(ours, theirs);
  }

  void reply() { asio::write(theirs, asio::buffer("x", 1)); }

  template <class Token>
  auto async_read(Token&& token) {
    return ours.async_read_some(asio::buffer(byte), std::forward<Token>(token));
  }

  local_socket ours;
  local_socket theirs;
  std::array<char, 1> byte{};
};
