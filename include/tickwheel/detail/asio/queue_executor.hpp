#pragma once

#include <tickwheel/detail/asio/run_queue.hpp>

#include <memory>
#include <new>
#include <utility>

namespace tickwheel::detail {

/// A function in a `run_queue`. Its memory is freed before it is called.
template <class Function, class Allocator>
class queued_call final : public operation {
  using own_allocator =
      typename std::allocator_traits<Allocator>::template rebind_alloc<queued_call>;

 public:
  static void post(const run_queue& queue, Function function, const Allocator& allocator) {
    queue.post(*new (own_allocator(allocator).allocate(1)) queued_call(function, allocator));
  }

  void run(bool called) {
    own_allocator allocator(allocator_);
    Function function(std::move(function_));
    this->~queued_call();
    allocator.deallocate(this, 1);
    if (called) std::move(function)();
  }

 private:
  queued_call(Function& function, const Allocator& allocator) noexcept
      : operation(this), function_(std::move(function)), allocator_(allocator) {}

  Function function_;
  [[no_unique_address]] Allocator allocator_;
};

/// An executor on a `run_queue`, whatever kind of context that belongs to. If it `MayBlock`, it
/// calls a function at once on a thread of the context.
template <class Allocator, bool MayBlock>
class queue_executor {
 public:
  explicit queue_executor(const run_queue& queue, const Allocator& allocator = {}) noexcept
      : queue_(&queue), allocator_(allocator) {}

  [[nodiscard]] const run_queue& queue() const noexcept { return *queue_; }

  [[nodiscard]] asio::execution_context& query(asio::execution::context_t /*p*/) const noexcept {
    return queue_->context();
  }

  [[nodiscard]] static constexpr asio::execution::blocking_t query(
      asio::execution::blocking_t /*p*/) noexcept {
    if constexpr (MayBlock) return asio::execution::blocking_t::possibly_t{};
    return asio::execution::blocking_t::never_t{};
  }

  [[nodiscard]] Allocator query(asio::execution::allocator_t<void> /*p*/) const noexcept {
    return allocator_;
  }

  [[nodiscard]] queue_executor<Allocator, false> require(
      asio::execution::blocking_t::never_t /*p*/) const noexcept {
    return queue_executor<Allocator, false>(*queue_, allocator_);
  }

  template <class Function>
  void execute(Function function) const {
    if (MayBlock && queue_->running_here()) return std::move(function)();
    queued_call<Function, Allocator>::post(*queue_, std::move(function), allocator_);
  }

  friend bool operator==(const queue_executor&, const queue_executor&) = default;

 private:
  const run_queue* queue_;
  [[no_unique_address]] Allocator allocator_;
};

}  // namespace tickwheel::detail
