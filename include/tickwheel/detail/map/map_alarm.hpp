#pragma once

#include <tickwheel/detail/core/slice.hpp>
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
/// It does so in slices, and one at a time even if the executor runs several functions at once.
///
/// Only the alarm itself and the members under the engine's lock are shared with the wheel's
/// threads. The rest belongs to the map's executor.
class map_alarm : public limit {
 public:
  [[nodiscard]] const asio::any_io_executor& executor() const noexcept { return executor_; }
  [[nodiscard]] thread_check& threads() noexcept { return threads_; }

  void set_background(bool background) noexcept {
    core_.set_background(core_.lock(), *this, in_background_ = background);
  }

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
    core_.set_background(held, *this, in_background_);
    core_.set(held, *this, rings_at_ = never, time_point::min());
  }

  void rest_if_empty() noexcept {
    if (!order_.empty()) return;
    order_.free_wheel();
    if (leaving_.empty() && enrolled()) core_.withdraw(core_.lock(), *this, outcome::fired);
  }

  void ring_by(time_point when) noexcept {
    if (when >= rings_at_ || !enrolled()) return;
    const held_lock held = core_.lock();
    core_.set(held, *this, rings_at_ = when, core_.now(held));
  }

  /// Queues an entry for the callback. It has left the table and the order.
  void hand_over(expiring& entry, time_point now) noexcept {
    entry.deadline = std::min(entry.deadline, now);
    leaving_.push_back(entry);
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

  bool should_visit(held_lock& /*held*/, time_point /*rang_at*/) final { return true; }
  void visit(time_point now) final { dispatch_visit(executor_, *this, {now}); }

  [[nodiscard]] origin_id source(origin_table& origins) const noexcept final {
    return origins.id_of({.kind = tool::map, .made_at = made_at_});
  }

  // The slice that is running sets the alarm again as it ends.
  void act(held_lock& held, const visit_info& /*what*/) final {
    if (std::exchange(in_slice_, true)) return;
    slice work(core_, held, queued_at_);
    held.unlock();
    const scope_exit set_again([&] {
      held.lock();
      in_slice_ = false;
      if (!enrolled()) return;
      if (rings_at_ <= work.began()) return work.queue_again(held, *this);
      core_.set(held, *this, rings_at_, core_.now(held));
    });
    deliver_due(work);
  }

  void deliver_due(slice& work) {
    const thread_check::scope inside(threads_);
    rings_at_ = time_point::min();
    const scope_exit afterwards([&] {
      rest_if_empty();
      rings_at_ = leaving_.empty() ? order_.next_look() : work.began();
    });
    const auto collect = [&] {
      return order_.collect(work.began(), 256, [this](expiring& entry) { expire(entry); });
    };
    // First of all, since the callback may keep adding entries that have expired.
    bool collected = collect();
    do {
      leaving_.empty() ? void(collected = collect()) : deliver_next();
    } while (!(collected && leaving_.empty()) && work.goes_on(core_.lock()));
  }

  void expire(expiring& entry) noexcept {
    forget(entry);
    leaving_.push_back(entry);
  }

  asio::any_io_executor executor_;
  engine& core_;
  call_site made_at_;
  time_point rings_at_ = never;
  expiry_order order_;
  list leaving_;
  thread_check threads_;
  bool in_background_ = false;

  // Under the engine's lock.
  time_point queued_at_ = never;
  bool in_slice_ = false;
};

}  // namespace tickwheel::detail
