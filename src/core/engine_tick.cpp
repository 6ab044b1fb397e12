// From the reactor's poll to the waits and alarms that are sent.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/scope_exit.hpp>

#include <algorithm>

namespace tickwheel::detail {

// The next poll is right behind the tick in Asio's queue, and another thread may start it at once.
// So the next wake-up is set from here. The tick sets an earlier one only if it needs to.
std::optional<time_point> engine::note_poll(time_point now) noexcept {
  const held_lock held(mutex_, std::try_to_lock);
  if (!held) return std::nullopt;
  const time_point next = closed_ ? never : schedule_.first_slot_after(now);
  wake_up_.replaced_by(next);
  return next;
}

void engine::tick(const tick_times& times) {
  held_lock held = lock();
  if (closed_) return;
  if (!clock_.is_virtual()) counters_.wakeups.add();
  if (times.left_unset) wake_up_.replaced_by(never);
  wake_up_.begin_tick();
  flush_buffers(held);
  schedule_.flush();
  wake_up_.note_all_filed();
  const duration late = between(std::max(times.set_for, schedule_.next_event()), now(held));
  catch_up_.note_tick(std::max(late, duration()), now_, schedule_.horizon());
  wall_.check(now_);
  schedule_.begin_tick(times.horizon);
  send_due(held, times.set_for);
  log_and_rest(held);
}

void engine::marker_arrived() {
  held_lock held = lock();
  if (closed_) return;
  if (!catch_up_.note_marker(now(held))) return loop_.send_marker();
  wake_up_.begin_tick();
  schedule_.note_marker();
  send_due(held, time_point::min());
  log_and_rest(held);
}

// What is asked of a tick from outside the context, or while one is running.
void engine::log_and_rest(held_lock& held) noexcept {
  admission_.note_warning(false);
  const warnings::report news = warnings_.take(now_);
  wake_up_.need(warnings_.next_report(), now_);
  release_needless_work();
  held.unlock();
  news.log(options_);
}

void engine::send_due(held_lock& held, time_point busy_since) {
  behind_ = true;
  const scope_exit however_it_ends([&] {
    loop_.post_batch();
    if (!catch_up_.running() && schedule_.needs_marker()) {
      catch_up_.begin(now(held), admission_.pending());
      loop_.send_marker();
    }
    schedule_.flush();
    counters_.cascade_moves.set(schedule_.moves());
    pace_.end_tick(now(held));
    const time_point next = std::min(schedule_.next_event(), wall_.next_check());
    wake_up_.end_tick(behind_ || schedule_.holds_over() ? now_ : next, now_);
  });
  for (std::size_t budget = pace_.begin_tick(busy_since, now_);; mutex_.let_others_in()) {
    const bool collected =
        schedule_.ready() == nullptr && schedule_.collect(steps_under_lock, budget);
    send_ready(held, budget);
    behind_ = !collected || schedule_.ready() != nullptr;
    if (!behind_ || budget == 0) return;
    loop_.post_batch();
  }
}

void engine::send_ready(const held_lock& held, std::size_t& budget) {
  const time_point horizon = schedule_.horizon();
  for (std::size_t step = 0; step < steps_under_lock && budget != 0; ++step, --budget) {
    timer_entry* const entry = schedule_.ready();
    if (entry == nullptr) break;
    refresh(*entry);
    item_entry* const items = items_of(*entry);
    if (entry->expiry > horizon) {
      entry->overdue ? schedule_.hold_over(*entry) : schedule_.file(*entry);
    } else if (entry->expiry > passed_for(held, *entry)) {
      schedule_.wait_for_marker(*entry);
    } else if (entry->kind == entry_kind::alarm) {
      send_alarm(held, static_cast<alarm&>(*entry));
    } else if (items != nullptr && items->left_to_slice) {
      unfile(*entry);
    } else {
      wait_op* const op = next_unsent(*entry);
      if (op != nullptr && (items == nullptr || items->has_item(horizon))) {
        mark_sent(*op, true);
        op->send();
      }
      if (next_unsent(*entry) == nullptr) unfile(*entry);
    }
  }
}

// A handler's time would otherwise count as other work if it is the last before the next tick. That
// is worth reading the clock for only while the budget holds something back, and if no other
// delivery is queued ahead of that tick.
void engine::note_handler_end(held_lock& held) noexcept {
  if (!held) held.lock();
  if (!schedule_.more_are_queued()) pace_.note_delivery(now(held));
}

// The latest deadline that this entry may act on.
time_point engine::passed_for(const held_lock& held, const timer_entry& entry) const noexcept {
  const bool needs_marker =
      entry.kind != entry_kind::fixed &&
      static_cast<const dynamic_entry&>(entry).blames_peer(schedule_.horizon());
  return needs_marker ? io_seen_until(held) : schedule_.horizon();
}

}  // namespace tickwheel::detail
