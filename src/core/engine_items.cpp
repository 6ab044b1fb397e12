// Delivering a ticker's ticks and a queue's values.
//
// The tick sends one wait for each item that is due, but a tool may have one consumer and a
// thousand items. So each wait that arrives begins a slice, on its handler's executor, in which the
// waits that follow it there are delivered at once.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/core/slice.hpp>

#include <thread>

namespace tickwheel::detail {

/// A slice whose entry any handler may destroy.
class engine::item_slice : public slice, public list_node {
 public:
  item_slice(engine& core, held_lock& held, item_entry& items, route way) noexcept
      : slice(core, held, items.queued_at), entry(&items), core_(core), held_(held), way_(way) {
    items.slices.push_back(*this);
  }

  ~item_slice() {
    if (!held_) held_.lock();
    if (entry == nullptr) return;
    unlink();
    core_.refile(*entry);
  }

  static bool is_running_here(const item_entry& items) noexcept {
    for (const list_node* each = items.slices.next; each != &items.slices; each = each->next) {
      if (static_cast<const item_slice*>(each)->thread_ == std::this_thread::get_id()) return true;
    }
    return false;
  }

  /// The next wait to serve, if an item may have been due for it when the slice began.
  [[nodiscard]] wait_op* next_wait() noexcept {
    if (!held_) held_.lock();
    if (entry == nullptr || core_.closed_ || entry->deadline() > began()) return nullptr;
    return core_.next_unsent(*entry);
  }

  [[nodiscard]] bool may_deliver(const wait_op& op) const {
    return op.way == way_ && op.may_run_here();
  }

  /// Whether an older wait is queued on this executor. Its slice will then serve `op`.
  [[nodiscard]] bool older_is_queued_here(const wait_op& op) {
    if (checked_sends_ == entry->sends || entry->waits == &op) return false;
    for (const wait_op* older = entry->waits; older != &op; older = older->next) {
      if (may_deliver(*older)) return true;
    }
    if (!checked_sends_) restart(held_);
    note_checked();
    return false;
  }

  /// No wait that has been sent so far is still queued on this executor.
  void note_checked() noexcept { checked_sends_ = entry->sends; }

  item_entry* entry;  ///< Null once it is gone.

 private:
  engine& core_;
  held_lock& held_;
  route way_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::optional<std::size_t> checked_sends_;
};

void engine::end_slices(timer_entry& entry) noexcept {
  item_entry* const items = items_of(entry);
  while (items != nullptr && !items->slices.empty()) {
    auto& running = items->slices.front<item_slice>();
    running.unlink();
    running.entry = nullptr;
  }
}

void engine::deliver_item(held_lock& held, wait_op& op) {
  item_entry& entry = *items_of(*op.owner);
  const auto due = entry.would_overtake(op) ? std::nullopt : entry.take_item(now_);
  due ? fire(held, op, *due) : wait_again(held, op);
}

void engine::deliver_items(held_lock& held, item_entry& entry, wait_op& first) {
  // Nested deliveries must not start a loop of their own.
  if (item_slice::is_running_here(entry)) return deliver_item(held, first);
  item_slice run(*this, held, entry, first.way);
  deliver_item(held, first);
  while (wait_op* const op = run.next_wait()) {
    const bool goes_on = run.goes_on(held);
    const bool here = goes_on && !entry.follows_ended && run.may_deliver(*op);
    entry.left_to_slice = here && run.older_is_queued_here(*op);
    if (entry.left_to_slice) return;
    if (entry.has_item(run.began())) {
      mark_sent(*op, true);
      if (!here) {
        op->send();
        loop_.post_batch();
      } else if (op->way == route::executor) {
        held.unlock();
        op->dispatch();
      } else {
        run.note_checked();
        deliver_item(held, *op);
      }
    }
    if (!goes_on) return run.note_queued(held);
  }
}

}  // namespace tickwheel::detail
