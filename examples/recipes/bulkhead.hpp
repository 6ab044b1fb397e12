#pragma once

#include <tickwheel/delay_queue.hpp>
#include <tickwheel/timeout.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <chrono>
#include <memory>
#include <variant>

namespace example {

namespace asio = boost::asio;

// [bulkhead]
/// Lets at most `places` calls run at once. The others wait in order, each for up to `max_wait`,
/// which must be positive.
class bulkhead {
 public:
  bulkhead(const asio::any_io_executor& ex, int places, std::chrono::nanoseconds max_wait)
      : free_(std::make_shared<queue>(ex)), max_wait_(max_wait) {
    for (int i = 0; i < places; ++i) give_back(*free_);
  }

  /// Throws `system_error` with `tickwheel::error::timeout` if no place comes free in time.
  template <class Result>
  asio::awaitable<Result> run(asio::awaitable<Result> call) {
    // Shared, because a context that shuts down destroys this coroutine after the bulkhead.
    const std::shared_ptr<queue> free = free_;
    co_await free->async_pop(tickwheel::timeout(max_wait_, asio::use_awaitable));
    const auto leave = [](queue* places) { give_back(*places); };
    const std::unique_ptr<queue, decltype(leave)> however_it_ends(free.get());
    co_return co_await std::move(call);
  }

 private:
  using queue = tickwheel::delay_queue<std::monostate>;

  static void give_back(queue& places) { places.push_after(std::chrono::seconds(0), {}); }

  std::shared_ptr<queue> free_;
  std::chrono::nanoseconds max_wait_;
};
// [/bulkhead]

}  // namespace example
