#pragma once

#include <tickwheel/detail/asio/being_sent.hpp>
#include <tickwheel/detail/core/engine.hpp>

#include <exception>
#include <utility>

namespace tickwheel::detail {

/// Carries a wait through an executor of any kind, and tells the engine if it is destroyed there.
template <class Allocator>
class dispatched_wait {
 public:
  using allocator_type = Allocator;

  dispatched_wait(engine& core, wait_op& op, const Allocator& allocator) noexcept
      : core_(&core), op_(&op), allocator_(allocator) {}

  dispatched_wait(dispatched_wait&& other) noexcept
      : core_(other.core_), op_(std::exchange(other.op_, nullptr)), allocator_(other.allocator_) {}

  dispatched_wait(const dispatched_wait&) = delete;
  dispatched_wait& operator=(const dispatched_wait&) = delete;
  dispatched_wait& operator=(dispatched_wait&&) = delete;

  // Either queueing threw, and the wait deserves another try, or the executor is shutting down.
  ~dispatched_wait() {
    if (op_ == nullptr) return;
    core_->lost(*op_, being_sent::innermost(*op_) != nullptr && std::uncaught_exceptions() != 0);
  }

  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_; }

  void operator()() { core_->arrive(*std::exchange(op_, nullptr)); }

 private:
  engine* core_;
  wait_op* op_;
  [[no_unique_address]] Allocator allocator_;
};

}  // namespace tickwheel::detail
