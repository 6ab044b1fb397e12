#pragma once

#include <tickwheel/detail/core/wait_op.hpp>
#include <tickwheel/detail/support/batch.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include <boost/assert.hpp>

#include <cstdint>
#include <utility>

namespace tickwheel::detail {

/// Plain callbacks that were cancelled or refused, in order, awaiting their call.
///
/// A cancelled wait is usually cold. So it is only noted at first, and linked in with a batch of
/// others, whose cache misses then overlap.
class abort_queue : pinned {
 public:
  [[nodiscard]] bool empty() const noexcept { return pushed_ == popped_; }

  /// How many have ever entered, and left.
  [[nodiscard]] std::uint64_t pushed() const noexcept { return pushed_; }
  [[nodiscard]] std::uint64_t popped() const noexcept { return popped_; }

  /// Does not touch `op`.
  void push_aborted(wait_op& op) noexcept {
    if (noted_.full()) link_noted();
    noted_.push(op);
    ++pushed_;
  }

  void push(wait_op& op, outcome how) noexcept {
    link_noted();
    link(op, how);
    ++pushed_;
  }

  wait_op& pop() noexcept {
    BOOST_ASSERT(!empty());
    if (head_ == nullptr) link_noted();
    // NOLINTNEXTLINE(clang-analyzer-core.*): what is not linked was noted.
    wait_op& op = *std::exchange(head_, head_->next);
    if (head_ == nullptr) tail_ = &head_;
    wait_op::prefetch(head_);
    ++popped_;
    return op;
  }

 private:
  void link(wait_op& op, outcome how) noexcept {
    op.owner = nullptr;
    op.result = how;
    op.next = nullptr;
    *std::exchange(tail_, &op.next) = &op;
  }

  void link_noted() noexcept {
    for (const wait_op* const op : noted_.items()) platform::prefetch(op);
    for (wait_op* const op : noted_.items()) link(*op, outcome::aborted);
    noted_.clear();
  }

  wait_op* head_ = nullptr;
  wait_op** tail_ = &head_;
  std::uint64_t pushed_ = 0;
  std::uint64_t popped_ = 0;
  batch<wait_op> noted_;
};

}  // namespace tickwheel::detail
