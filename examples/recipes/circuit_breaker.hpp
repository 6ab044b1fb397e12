#pragma once

#include <tickwheel/time_budget.hpp>

#include <boost/asio/any_io_executor.hpp>

#include <chrono>
#include <optional>
#include <utility>

namespace example {

namespace asio = boost::asio;

// [circuit_breaker]
/// Opens after `max_failures` failures in a row. It then allows one trial call after each `pause`,
/// until a call succeeds.
class circuit_breaker {
 public:
  circuit_breaker(asio::any_io_executor ex, int max_failures, std::chrono::nanoseconds pause)
      : executor_(std::move(ex)), max_failures_(max_failures), pause_(pause) {}

  /// Ask before each call, and report how it ended.
  [[nodiscard]] bool allow() {
    if (!open_for_) return true;
    if (!open_for_->expired()) return false;
    // The next pause starts now, so a trial that never reports cannot jam the breaker.
    open_for_.emplace(executor_, pause_);
    return true;
  }

  void succeeded() {
    failures_ = 0;
    open_for_.reset();
  }

  void failed() {
    if (open_for_ || ++failures_ >= max_failures_) open_for_.emplace(executor_, pause_);
  }

 private:
  asio::any_io_executor executor_;
  int max_failures_;
  std::chrono::nanoseconds pause_;
  int failures_ = 0;
  std::optional<tickwheel::time_budget> open_for_;
};
// [/circuit_breaker]

}  // namespace example
