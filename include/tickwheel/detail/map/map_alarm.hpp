#pragma once

#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/map/expiry_order.hpp>
#include <tickwheel/detail/map/thread_check.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>
#include <tickwheel/error.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <algorithm>
#include <cstddef>
#include <utility>

namespace tickwheel::detail {

/// The one alarm for all the entries of an `expiring_map`. It finds those that have expired, and
/// takes them to the callback.
///
/// A tick sends one visit for each callback that has none on its way. The first visit to arrive
/// collects the entries for the next tick, since the others may be held up on a strand.
///
/// One visit at a time is inside the map, even if the executor runs several at once.
///
/// Only the alarm itself and the members under the engine's lock are shared with the wheel's
/// threads. The rest belongs to the map's executor.
class map_alarm : public limit {
 public:
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] thread_check& threads() noexcept { return threads_; }

 protected:
  map_alarm(asio::any_io_executor ex, bool tracks_use, call_site made_at)
      : executor_(std::move(ex)),
        core_(driver_of(executor_).core()),
        made_at_(made_at),
        order_(core_.clock(), tracks_use) {}
  ~map_alarm() = default;

  /// `entry` has expired, and has left the order.
  virtual void forget(expiring& entry) noexcept = 0;

  /// Gives `entry` to the callback, and destroys it even if that throws.
  virtual void deliver(expiring& entry) = 0;

  [[nodiscard]] const wheel_clock& clock() const noexcept { return core_.clock(); }
  [[nodiscard]] expiry_order& order() noexcept { return order_; }
  [[nodiscard]] const expiry_order& order() const noexcept { return order_; }
  [[nodiscard]] bool has_callbacks_to_make() const noexcept { return !leaving_.empty(); }

  /// Makes the map a pending wait, if it is not one yet.
  void enroll() {
    if (enrolled()) return;
    held_lock held = core_.lock();
    if (!core_.enroll(held, *this)) {
      const error why = core_.closed(held) ? error::stopped : error::too_many_timers;
      held.unlock();
      throw system_error(why, "tickwheel: cannot insert into the expiring_map");
    }
    joined_ = callbacks_ = 0;
    core_.set(held, *this, rings_at_ = never, time_point::min());
  }

  void rest_if_empty() noexcept {
    if (!order_.empty()) return;
    order_.free_wheel();
    if (leaving_.empty() && enrolled()) core_.withdraw(core_.lock(), *this, outcome::fired);
  }

  void ring_by(time_point when) noexcept {
    if ((when >= rings_at_ && joined_ == 0) || !enrolled()) return;
    const held_lock held = core_.lock();
    callbacks_ += std::exchange(joined_, 0);
    core_.set(held, *this, rings_at_ = std::min(when, rings_at_), core_.now(held));
  }

  /// Queues an entry for the callback. It has left the table and the order.
  void hand_over(expiring& entry, time_point now) noexcept {
    entry.deadline = std::min(entry.deadline, now);
    queue(entry);
    ring_by(now);
  }

  /// Reads the clock for the engine too, which measures how late each callback is.
  time_point fresh_time() noexcept { return core_.now(core_.lock()); }

  /// Gives the callback the entry that has awaited it longest.
  void deliver_next() {
    auto& entry = leaving_.front<expiring>();
    entry.unlink();
    core_.count_fired(core_.lock(), *this, entry.deadline);
    deliver(entry);
  }

  /// Moves the entries that await the callback to `out`.
  void take_back(list& out) noexcept { out.take_all(leaving_); }

  /// For a full map: hands over at least one entry that has expired, if a short search finds one.
  void look_for_room(time_point now) noexcept {
    constexpr std::size_t longest_search = 8192;
    order_.collect_some(now, longest_search, [this](expiring& entry) { expire(entry); });
    if (!leaving_.empty()) ring_by(now);
  }

 private:
  [[nodiscard]] engine& core() const noexcept final { return core_; }

  bool should_visit(held_lock& held, time_point rang_at) final {
    // Those on their way will also collect, and set the alarm.
    if (visits_ != 0 && visits_ >= callbacks_) return false;
    // A tick's last turn unsets the alarm, and its visit may not arrive in time to set it again.
    if (++visits_ < callbacks_) core_.set(held, *this, expiry, rang_at);
    return true;
  }

  void visit(time_point now) final {
    try {
      dispatch_visit(executor_, *this, {now});
    } catch (...) {
      // If it did arrive and the callback threw, that costs one needless visit.
      const held_lock held = core_.lock();
      count_down(visits_);
      throw;
    }
  }

  [[nodiscard]] origin_id source(origin_table& origins) const noexcept final {
    return origins.id_of({.kind = tool::map, .made_at = made_at_});
  }

  [[nodiscard]] std::size_t backlog(time_point /*horizon*/, std::size_t /*most*/) noexcept final {
    may_collect_ = true;
    return callbacks_ - std::min(visits_, callbacks_);
  }

  // The order cannot be read here, so assume that its next slot is occupied too.
  [[nodiscard]] time_point more_due_by(time_point /*horizon*/) const noexcept final {
    return later_by(expiry, clock().tick());
  }

  // A visit that finds another inside the map leaves its work to that one.
  void act(held_lock& held, const visit_info& what) final {
    if (++arrived_ > 1) return;
    const scope_exit however_it_ends([&] {
      if (!held) held.lock();
      // After a stop or an exception, the alarm rings again for the work that is left.
      if (std::exchange(arrived_, 0) == 0) return;
      visits_ = 0;
      if (enrolled()) core_.set(held, *this, rings_at_, core_.now(held));
    });
    do {
      serve_visit(held, what);
      held.lock();
    } while (--arrived_ != 0 && !core_.stopped(held));
  }

  // One callback for each visit, so that each is an Asio handler of its own. Releases the lock.
  void serve_visit(held_lock& held, const visit_info& what) {
    const std::size_t budget = core_.budget(held);
    const time_point now = core_.now(held);
    const bool collects = std::exchange(may_collect_, false);
    const bool had_none = leaving_.empty();
    if (had_none) callbacks_ = 0;
    count_down(callbacks_);
    count_down(visits_);
    held.unlock();
    const thread_check::scope inside(threads_);
    if (collects) order_.collect(now, budget, [this](expiring& entry) { expire(entry); });
    const scope_exit afterwards([&] {
      rings_at_ = never;
      ring_by(leaving_.empty() ? order_.next_look() : std::min(now, what.rang_at));
      rest_if_empty();
    });
    if (leaving_.empty()) return;
    if (had_none) --joined_;
    deliver_next();
  }

  static void count_down(std::size_t& count) noexcept { count -= std::min<std::size_t>(count, 1); }

  void expire(expiring& entry) noexcept {
    forget(entry);
    queue(entry);
  }

  void queue(expiring& entry) noexcept {
    leaving_.push_back(entry);
    ++joined_;
  }

  asio::any_io_executor executor_;
  engine& core_;
  call_site made_at_;
  time_point rings_at_ = never;
  expiry_order order_;
  list leaving_;
  std::size_t joined_ = 0;  // Entries in `leaving_` that `callbacks_` does not count yet.
  thread_check threads_;

  // Under the engine's lock.
  std::size_t callbacks_ = 0;  // Entries in `leaving_`.
  std::size_t visits_ = 0;     // Sent, and yet to arrive.
  std::size_t arrived_ = 0;    // The visit inside the map, and those that left their work to it.
  bool may_collect_ = false;
};

}  // namespace tickwheel::detail
