#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/being_sent.hpp>
#include <tickwheel/detail/core/engine.hpp>

#include TICKWHEEL_ASIO_HEADER(dispatch.hpp)

#include <exception>
#include <utility>

namespace tickwheel::detail {

/// Carries a wait through an executor of any kind, and tells the engine if it is destroyed there.
template <class Allocator>
class dispatched_wait {
 public:
  using allocator_type = Allocator;

  template <executor Executor>
  static void send(const Executor& ex, unbatched_wait& op, const Allocator& allocator) {
    const being_sent mark(op);
    asio::dispatch(ex, dispatched_wait(op, allocator));
  }

  dispatched_wait(dispatched_wait&& other) noexcept
      : op_(std::exchange(other.op_, nullptr)),
        exceptions_(other.exceptions_),
        allocator_(other.allocator_) {}

  dispatched_wait(const dispatched_wait&) = delete;
  dispatched_wait& operator=(const dispatched_wait&) = delete;
  dispatched_wait& operator=(dispatched_wait&&) = delete;

  // Either queueing failed, and the wait deserves another try, or the executor is shutting down.
  ~dispatched_wait() {
    if (op_ != nullptr)
      op_->core.lost(
          *op_, being_sent::innermost(*op_) != nullptr && std::uncaught_exceptions() > exceptions_);
  }

  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_; }

  void operator()() {
    unbatched_wait& op = *std::exchange(op_, nullptr);
    op.core.arrive(op);
  }

 private:
  dispatched_wait(unbatched_wait& op, const Allocator& allocator) noexcept
      : op_(&op), allocator_(allocator) {}

  unbatched_wait* op_;
  int exceptions_ = std::uncaught_exceptions();  // When it was sent.
  Allocator allocator_;
};

}  // namespace tickwheel::detail
