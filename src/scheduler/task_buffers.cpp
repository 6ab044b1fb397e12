#include "task_buffers.hpp"

#include <boost/assert.hpp>

#include <algorithm>
#include <mutex>
#include <span>
#include <utility>

namespace tickwheel::detail {

void task_buffers::buffer::push(change made) noexcept {
  changes[size++] = made;
  if (made.cancels()) ++cancels;
  if (size > 2 * cancels) most_growth = std::max(most_growth, size - (2 * cancels));
}

bool task_buffers::add(task& entry, time_point now) noexcept {
  buffer& mine = own();
  boost::intrusive_ptr<task> spent;
  const std::lock_guard held(mine.mutex);
  if (!mine.has_room() || entry.due_ < mine.next_tick) return false;
  if (mine.spent_count != 0) spent.reset(mine.spent[--mine.spent_count], false);
  // All threads share the scheduler's count of references, so pass one on where that is possible.
  entry.owner_ = spent && spent->references() == 1 ? std::move(spent->owner_) : &owner_;
  entry.add_reference_unshared();
  mine.push({&entry, now});
  return true;
}

bool task_buffers::cancel(task& entry) noexcept {
  buffer& mine = own();
  boost::intrusive_ptr<task> spent;
  const std::lock_guard held(mine.mutex);
  if (!mine.has_room() || !entry.claim_for(task::claim::buffer)) return false;
  if (mine.spent_count > buffer_size) spent.reset(mine.spent[--mine.spent_count], false);
  mine.push({&entry, never});
  return true;
}

void task_buffers::open(const held_lock& /*held*/, time_point next_tick) noexcept {
  buffer& mine = own();
  if (mine.is_open) return;
  const std::lock_guard held(mine.mutex);
  mine.is_open = true;
  mine.next_tick = next_tick;
  if (open_.empty()) owner_.buffers_in_use_ = this;
  open_.push_back(mine);
}

void task_buffers::flush_own(const held_lock& held) noexcept {
  if (buffer& mine = own(); mine.is_open) flush(held, mine);
}

void task_buffers::flush(const held_lock& held) noexcept {
  while (!open_.empty()) flush(held, open_.front<buffer>());
}

void task_buffers::flush(const held_lock& held, buffer& from) noexcept {
  const std::lock_guard also_held(from.mutex);
  const std::span changes(from.changes.data(), std::exchange(from.size, 0));
  for (const change& each : changes) {
    if (each.cancels()) each.subject->prefetch_in_lists();
  }
  for (const change& each : changes) {
    task& entry = *each.subject;
    if (each.cancels() ? make_cancellation(held, entry)
                       : make_addition(held, entry, each.added_at)) {
      from.spent[from.spent_count++] = &entry;
    }
  }
  from.cancels = from.most_growth = 0;
  from.is_open = false;
  from.unlink();
  if (open_.empty()) owner_.buffers_in_use_ = nullptr;
}

bool task_buffers::make_addition(const held_lock& held, task& entry, time_point now) noexcept {
  if (entry.cancelled_) {
    --ended_early_;
    return true;
  }
  // A buffer is open only while the engine refuses nothing.
  BOOST_VERIFY(owner_.core_->adopt(held, entry, entry.due_, now, owner_.in_background_));
  owner_.add_pending(held, entry);
  entry.source_ = owner_.core_->origins(held).id_of({tool::scheduler});
  return false;
}

bool task_buffers::make_cancellation(const held_lock& held, task& entry) noexcept {
  engine& core = *owner_.core_;
  entry.cancelled_ = true;
  const bool added = entry.added_;
  if (added) {
    owner_.remove_pending(entry);
  } else {
    // Another thread's buffer has yet to add it. It comes and goes here only to be counted.
    BOOST_VERIFY(core.adopt(held, entry, never, time_point()));
    ++ended_early_;
  }
  core.hand_back(held, entry, outcome::aborted);
  return added;
}

void task_buffers::count(const held_lock& /*held*/, counts& totals) noexcept {
  totals.pending -= ended_early_;
  // All at once, or a task could pass from one thread to another between two of them.
  for (list_node* at = open_.next; at != &open_; at = at->next) {
    static_cast<buffer*>(at)->mutex.lock();
  }
  for (list_node* at = open_.next; at != &open_; at = at->next) {
    auto& each = static_cast<buffer&>(*at);
    const std::lock_guard held(each.mutex, std::adopt_lock);
    totals.peak = std::max(totals.peak, totals.pending + each.most_growth);
    totals.pending = totals.pending + each.size - (2 * each.cancels);
    totals.cancelled += each.cancels;
  }
}

void task_buffers::release_spent() noexcept {
  for (buffer& each : buffers_) {
    std::unique_lock held(each.mutex);
    const std::size_t count = std::exchange(each.spent_count, 0);
    held.unlock();
    for (task* const entry : std::span(each.spent).first(count)) intrusive_ptr_release(entry);
  }
}

}  // namespace tickwheel::detail
