#pragma once

#include "support/asio_loop.hpp"

#include <boost/asio/strand.hpp>

#include <memory>

namespace bench {

/// The least that a timer could do here: read the clock, keep the handler, and post it to the
/// strand when it is aborted. It has no lock and no data structure, and never fires.
class floor_timer {
  using strand = asio::strand<asio::io_context::executor_type>;

 public:
  explicit floor_timer(const asio::any_io_executor& ex)
      : strand_(asio::require(*ex.target<strand>(), asio::execution::blocking.never)) {}

  floor_timer(const asio::any_io_executor& ex, std::chrono::seconds delay) : floor_timer(ex) {
    expires_after(delay);
  }

  ~floor_timer() { cancel(); }

  std::size_t expires_after(std::chrono::seconds delay) {
    expiry_ = steady::now() + delay;
    return cancel();
  }

  template <class Token>
  auto async_wait(Token&& token) {
    const auto keep = [this]<class Handler>(Handler handler) {
      wait_ = std::make_unique<wait_with<Handler>>(std::move(handler));
    };
    return asio::async_initiate<Token, void(error_code)>(keep, token);
  }

 private:
  struct wait {
    virtual ~wait() = default;
    virtual void abort() = 0;
  };

  template <class Handler>
  struct wait_with final : wait {
    explicit wait_with(Handler waiting) : handler(std::move(waiting)) {}
    void abort() override { std::move(handler)(error_code(asio::error::operation_aborted)); }

    Handler handler;
  };

  std::size_t cancel() {
    if (!wait_) return 0;
    strand_.execute([aborted = std::move(wait_)] { aborted->abort(); });
    return 1;
  }

  strand strand_;
  time_point expiry_;
  std::unique_ptr<wait> wait_;
};

}  // namespace bench
