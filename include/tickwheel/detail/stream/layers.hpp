#pragma once

// What can be done to the bottom of a stack of streams.

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/stream/send_queue.hpp>
#include <tickwheel/detail/support/platform.hpp>

#include TICKWHEEL_ASIO_HEADER(socket_base.hpp)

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

/// Nothing where the platform cannot tell.
template <class Stream>
std::optional<queue_sample> sample_send_queue(Stream& stream) noexcept {
  auto& layer = bottom_layer(stream);
  if constexpr (requires { platform::unsent_bytes(layer.native_handle()); }) {
    const std::optional<std::size_t> bytes = platform::unsent_bytes(layer.native_handle());
    if (!bytes) return std::nullopt;
    if (const auto held_back = platform::held_back_bytes(layer.native_handle())) {
      return queue_sample{.bytes = *bytes, .held_back = *held_back != 0};
    }
    // A local socket counts bytes until the peer has read them.
    return queue_sample{.bytes = *bytes, .held_back = *bytes != 0, .unseen = 0};
  } else if constexpr (requires { layer.socket().native_handle(); }) {
    return sample_send_queue(layer.socket());
  } else {
    return std::nullopt;
  }
}

/// The size of the receive buffer, if a read would have to wait. Nothing otherwise, and for a
/// stream that is not a socket, since it may hold data of its own.
template <class Stream>
std::optional<std::size_t> receive_buffer_if_empty(Stream& stream) noexcept {
  asio::socket_base::receive_buffer_size size;
  error_code ec;
  if constexpr (requires { stream.available(ec), stream.get_option(size, ec); }) {
    if (stream.available(ec) != 0 || ec) return std::nullopt;
    stream.get_option(size, ec);
    return static_cast<std::size_t>(size.value());
  } else if constexpr (requires { stream.socket().available(ec); }) {
    return receive_buffer_if_empty(stream.socket());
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
