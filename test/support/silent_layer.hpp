#pragma once

#include <tickwheel/wheel_timer.hpp>

#include TICKWHEEL_ASIO_HEADER(append.hpp)
#include TICKWHEEL_ASIO_HEADER(buffer.hpp)

/// A stream whose peer never sends. It uses no descriptor, so there can be any number.
class silent_layer {
 public:
  using executor_type = TICKWHEEL_ASIO_NAMESPACE::any_io_executor;

  explicit silent_layer(const executor_type& ex) : never_(ex, std::chrono::hours::max()) {}

  [[nodiscard]] executor_type get_executor() const { return never_.get_executor(); }

  template <class Handler>
  void async_read_some(TICKWHEEL_ASIO_NAMESPACE::mutable_buffer /*into*/, Handler&& handler) {
    never_.async_wait(
        TICKWHEEL_ASIO_NAMESPACE::append(std::forward<Handler>(handler), std::size_t{0}));
  }

 private:
  tickwheel::wheel_timer never_;
};
