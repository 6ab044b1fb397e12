#pragma once

#include <tickwheel/idle_timer.hpp>

#include <chrono>
#include <functional>
#include <utility>

namespace example {

namespace asio = boost::asio;

// [debouncer]
/// Calls `action` once after each burst of triggers, when there has been none for `quiet`.
class debouncer {
 public:
  debouncer(const asio::any_io_executor& ex, std::chrono::nanoseconds quiet,
            std::function<void()> action)
      : timer_(ex, quiet), action_(std::move(action)) {}

  debouncer(debouncer&&) = delete;  // The handler points at it.

  void trigger() {
    timer_.touch();
    if (std::exchange(waiting_, true)) return;
    timer_.async_wait([this](boost::system::error_code ec) {
      if (ec == asio::error::operation_aborted) return;  // The debouncer has been destroyed.
      waiting_ = false;
      action_();
    });
  }

 private:
  tickwheel::idle_timer timer_;
  std::function<void()> action_;
  bool waiting_ = false;
};
// [/debouncer]

}  // namespace example
