#pragma once

#include <tickwheel/wheel_timer.hpp>

#include <chrono>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

namespace example {

namespace asio = boost::asio;

// [batcher]
/// Collects items, and sends them once there are `max_size` or the oldest has waited `max_delay`.
template <class Item>
class batcher {
 public:
  batcher(const asio::any_io_executor& ex, std::size_t max_size, std::chrono::nanoseconds max_delay,
          std::function<void(std::vector<Item>)> send)
      : timer_(ex), max_size_(max_size), max_delay_(max_delay), send_(std::move(send)) {}

  batcher(batcher&&) = delete;  // The handler points at it.

  void add(Item item) {
    items_.push_back(std::move(item));
    if (items_.size() >= max_size_) return flush();
    if (items_.size() > 1) return;
    timer_.expires_after(max_delay_);
    timer_.async_wait([this](boost::system::error_code ec) {
      if (!ec) flush();
    });
  }

  /// Sends what there is. Call it at shutdown too.
  void flush() {
    timer_.cancel();
    if (!items_.empty()) send_(std::exchange(items_, {}));
  }

 private:
  tickwheel::wheel_timer timer_;
  std::size_t max_size_;
  std::chrono::nanoseconds max_delay_;
  std::function<void(std::vector<Item>)> send_;
  std::vector<Item> items_;
};
// [/batcher]

}  // namespace example
