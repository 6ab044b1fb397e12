#pragma once

#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/wheel/wheel.hpp>

#include <boost/intrusive/list.hpp>

#include <concepts>
#include <cstddef>

namespace tickwheel::detail {

struct expiring
    : wheel_node,
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  time_point deadline;
  duration time_to_live{};
};

/// When the entries of one map expire and, if wanted, which was used longest ago. No lock.
class expiry_order {
 public:
  expiry_order(const wheel_clock& clock, bool tracks_use)
      : clock_(clock), wheel_(64, clock.last_tick()), tracks_use_(tracks_use) {}

  [[nodiscard]] bool has_expired(const expiring& node) const noexcept {
    return clock_.has_passed(node.deadline);
  }

  /// Returns when `collect` should next be called for its sake.
  time_point insert(expiring& node, time_point now) noexcept {
    if (wheel_.idle()) wheel_.skip_to(clock_.tick_at(now));
    node.deadline = later_by(now, node.time_to_live);
    if (tracks_use_) by_use_.push_back(node);
    return time_of(wheel_.insert(node, tick_of(node)));
  }

  /// The later deadline is only stored. The node moves when its old slot comes up.
  void renew(expiring& node, time_point now) noexcept {
    node.deadline = later_by(now, node.time_to_live);
    if (tracks_use_) by_use_.splice(by_use_.end(), by_use_, by_use_.iterator_to(node));
  }

  void erase(expiring& node) noexcept {
    wheel_.erase(node);
    forget_use(node);
  }

  [[nodiscard]] expiring& least_recently_used() noexcept { return by_use_.front(); }

  /// Removes what has expired by `now`, visiting at most `budget` nodes.
  template <std::invocable<expiring&> Expire>
  bool collect(time_point now, std::size_t budget, Expire expire) noexcept {
    return wheel_.advance(
        clock_.tick_at(now), budget,
        [this](wheel_node& node) { return tick_of(static_cast<expiring&>(node)); },
        [&](wheel_node& node) {
          forget_use(static_cast<expiring&>(node));
          expire(static_cast<expiring&>(node));
        });
  }

  [[nodiscard]] time_point next_look() const noexcept { return time_of(wheel_.next_event()); }

 private:
  [[nodiscard]] tick_t tick_of(const expiring& node) const noexcept {
    return clock_.deadline_tick(node.deadline);
  }

  [[nodiscard]] time_point time_of(tick_t tick) const noexcept {
    return tick == no_tick ? never : clock_.start_of(tick);
  }

  void forget_use(expiring& node) noexcept {
    if (tracks_use_) by_use_.erase(by_use_.iterator_to(node));
  }

  const wheel_clock& clock_;
  wheel wheel_;
  boost::intrusive::list<expiring, boost::intrusive::constant_time_size<false>> by_use_;
  bool tracks_use_;
};

}  // namespace tickwheel::detail
