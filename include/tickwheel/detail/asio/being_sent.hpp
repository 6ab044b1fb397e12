#pragma once

#include <tickwheel/detail/core/wait_op.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include <utility>

namespace tickwheel::detail {

/// Marks the wait that this thread is handing to an executor, so that a function which the executor
/// destroys on the spot can tell. It cannot be a field: once queued, the wait may vanish.
///
/// The same inline code sets and reads it, so each module may have its own.
class being_sent : pinned {
 public:
  explicit being_sent(const wait_op& op) noexcept : op_(&op), outer_(std::exchange(top(), this)) {}
  ~being_sent() { top() = outer_; }

  /// The latest mark, if that is for `op`.
  static being_sent* innermost(const wait_op& op) noexcept {
    return top() != nullptr && top()->op_ == &op ? top() : nullptr;
  }

  bool dropped = false;

 private:
  static being_sent*& top() noexcept {
    static thread_local being_sent* latest = nullptr;
    return latest;
  }

  const wait_op* op_;
  being_sent* outer_;
};

}  // namespace tickwheel::detail
