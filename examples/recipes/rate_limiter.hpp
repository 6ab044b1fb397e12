#pragma once

#include <tickwheel/delay_queue.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <chrono>
#include <variant>

namespace example {

namespace asio = boost::asio;

// [rate_limiter]
/// Lets at most `calls` calls start in any stretch of time as long as `window`.
class rate_limiter {
 public:
  rate_limiter(const asio::any_io_executor& ex, int calls, std::chrono::nanoseconds window)
      : permits_(ex), window_(window) {
    for (int i = 0; i < calls; ++i) permits_.push_after(std::chrono::seconds(0), {});
  }

  /// Waits for a turn. Callers are served in order, and one that is cancelled uses none.
  asio::awaitable<void> acquire() {
    co_await permits_.async_pop(asio::use_awaitable);
    permits_.push_after(window_, {});
  }

  /// For a server that would rather refuse than wait.
  [[nodiscard]] bool try_acquire() {
    if (!permits_.try_pop()) return false;
    permits_.push_after(window_, {});
    return true;
  }

 private:
  tickwheel::delay_queue<std::monostate> permits_;
  std::chrono::nanoseconds window_;
};
// [/rate_limiter]

}  // namespace example
