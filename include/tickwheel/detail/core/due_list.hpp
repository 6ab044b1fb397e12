#pragma once

#include <tickwheel/detail/core/timer_entry.hpp>
#include <tickwheel/detail/support/list.hpp>

#include <boost/assert.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace tickwheel::detail {

/// What is due, in order, and how many of its deliveries have a turn in Asio's queue.
///
/// A turn is one Asio operation, which makes whichever delivery is next here. So a wait that is due
/// is still in no queue of Asio's, and can be cancelled or moved like any other.
class due_list : pinned {
 public:
  [[nodiscard]] timer_entry* front() const noexcept {
    return entries_.empty() ? nullptr : &entries_.front<timer_entry>();
  }

  [[nodiscard]] bool ends_with_wait() const noexcept {
    return !entries_.empty() && static_cast<timer_entry*>(entries_.prev)->kind != entry_kind::alarm;
  }

  [[nodiscard]] std::size_t without_turn() const noexcept { return deliveries_ - turns_; }
  void note_turn_queued() noexcept { ++turns_; }

  /// False in a turn whose delivery has gone meanwhile.
  [[nodiscard]] bool has_turn() const noexcept { return turns_ != 0; }

  void push(timer_entry& entry, std::size_t deliveries) noexcept {
    entry.turns = static_cast<std::uint32_t>(deliveries);
    deliveries_ += entry.turns;
    entries_.push_back(entry);
    entry.set_state(entry_state::due);
  }

  /// Uses up a turn on `front()`. Returns whether that was its last.
  [[nodiscard]] bool use_turn(timer_entry& entry) noexcept {
    --turns_;
    --deliveries_;
    return --entry.turns == 0;
  }

  void erase(const timer_entry& entry) noexcept {
    entry.unlink();
    deliveries_ -= entry.turns;
    turns_ = std::min(turns_, deliveries_);
  }

  // Waits that have ended, and go ahead of the entries.

  /// Whether a turn is queued for one more.
  [[nodiscard]] bool has_turn_for_ended() const noexcept { return turns_ > ended_; }

  void push_ended(wait_op& op) noexcept {
    op.links = {};
    *std::exchange(last_ended_, &op.links.next) = &op;
    ++ended_;
    ++deliveries_;
  }

  [[nodiscard]] wait_op* pop_ended() noexcept {
    if (first_ended_ == nullptr) return nullptr;
    if (--ended_ == 0) last_ended_ = &first_ended_;
    --deliveries_;
    turns_ -= std::min<std::size_t>(turns_, 1);
    return std::exchange(first_ended_, first_ended_->links.next);
  }

 private:
  list entries_;
  std::size_t deliveries_ = 0;
  std::size_t turns_ = 0;
  wait_op* first_ended_ = nullptr;
  wait_op** last_ended_ = &first_ended_;
  std::size_t ended_ = 0;
};

}  // namespace tickwheel::detail
