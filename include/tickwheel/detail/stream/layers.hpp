#pragma once

// What can be done to the bottom of a stack of streams.

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/support/platform.hpp>

#include <optional>

namespace tickwheel::detail {

template <class Stream>
concept is_bottom_layer = !requires(Stream& stream) { stream.next_layer(); };

template <class Stream>
auto& bottom_layer(Stream& stream) noexcept {
  if constexpr (is_bottom_layer<Stream>) {
    return stream;
  } else {
    return bottom_layer(stream.next_layer());
  }
}

template <class Stream>
void close_bottom_layer(Stream& stream) noexcept {
  auto& layer = bottom_layer(stream);
  if constexpr (requires(error_code ec) { layer.close(ec); }) {
    error_code ignored;
    layer.close(ignored);
  } else if constexpr (requires { layer.close(); }) {
    layer.close();
  } else if constexpr (requires { beast_close_socket(layer); }) {
    beast_close_socket(layer);
  }
}

template <class Stream>
std::optional<std::size_t> unsent_bytes_of(Stream& stream) noexcept {
  auto& layer = bottom_layer(stream);
  if constexpr (requires { platform::unsent_bytes(layer.native_handle()); }) {
    return platform::unsent_bytes(layer.native_handle());
  } else if constexpr (requires { layer.socket().native_handle(); }) {
    return unsent_bytes_of(layer.socket());
  } else {
    return std::nullopt;
  }
}

/// A connect condition that accepts every peer. Without one, Boost 1.81's `async_connect` is
/// ambiguous for a socket that has a default token.
struct any_peer {
  template <class Endpoint>
  bool operator()(const error_code& /*previous*/, const Endpoint& /*peer*/) const noexcept {
    return true;
  }
};

}  // namespace tickwheel::detail
