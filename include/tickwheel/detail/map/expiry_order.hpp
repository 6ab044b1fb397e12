#pragma once

#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/wheel/wheel.hpp>

#include <boost/intrusive/list.hpp>

#include <concepts>
#include <cstddef>
#include <memory>

namespace tickwheel::detail {

struct expiring
    : wheel_node,
      boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>> {
  using wheel_node::unlink;

  duration time_to_live{};
  time_point deadline;
};

/// When the entries of one map expire and, if wanted, which was used longest ago. No lock.
///
/// A wheel takes 17 KB, and a program may have a map for each connection. So a few entries are kept
/// in a sorted list, and the wheel exists only from when they outgrow it until none is left.
class expiry_order {
 public:
  expiry_order(const wheel_clock& clock, bool tracks_use) noexcept
      : clock_(clock), tracks_use_(tracks_use) {}

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  [[nodiscard]] bool has_expired(const expiring& node) const noexcept {
    return clock_.has_passed(node.deadline);
  }

  /// Call before `insert`, which cannot fail.
  void reserve_one(time_point now) {
    if (wheel_ || size_ < longest_list) return;
    wheel_ = std::make_unique<wheel>(64, clock_.last_tick());
    wheel_->skip_to(clock_.tick_at(now));
    // The wheel takes a deadline that has passed for its present tick, so the order is kept.
    while (!sorted_.empty()) {
      auto& node = sorted_.front<expiring>();
      node.unlink();
      wheel_->insert(node, tick_of(node));
    }
  }

  /// It must be empty.
  void free_wheel() noexcept { wheel_.reset(); }

  /// Returns when `collect` should next be called for its sake.
  time_point insert(expiring& node, time_point now) noexcept {
    ++size_;
    if (tracks_use_) by_use_.push_back(node);
    if (!wheel_) {
      sort_in(node);
      return time_of(tick_of(node));
    }
    if (wheel_->idle()) wheel_->skip_to(clock_.tick_at(now));
    return time_of(wheel_->insert(node, tick_of(node)));
  }

  /// In the wheel, the later deadline is only stored. The node moves when its old slot comes up.
  void renew(expiring& node, time_point now) noexcept {
    node.deadline = later_by(now, node.time_to_live);
    if (tracks_use_) by_use_.splice(by_use_.end(), by_use_, by_use_.iterator_to(node));
    if (wheel_) return;
    node.unlink();
    sort_in(node);
  }

  void erase(expiring& node) noexcept {
    if (wheel_) {
      wheel_->erase(node);
    } else {
      node.unlink();
    }
    forget(node);
  }

  [[nodiscard]] expiring& least_recently_used() noexcept { return by_use_.front(); }

  /// Removes what has expired by `now`, visiting at most `budget` nodes. Returns false if work is
  /// left.
  template <std::invocable<expiring&> Expire>
  bool collect(time_point now, std::size_t budget, Expire expire) noexcept {
    return advance(clock_.tick_at(now), budget, [](expiring& /*node*/) {}, expire);
  }

  /// Removes at least one node that has expired by `now`, if it can find one in about `budget`
  /// visits.
  template <std::invocable<expiring&> Expire>
  void collect_some(time_point now, std::size_t budget, Expire expire) noexcept {
    constexpr std::size_t step = 64;
    const tick_t target = clock_.tick_at(now);
    const std::size_t before = size_;
    for (std::size_t spent = 0; spent < budget && size_ == before; spent += step) {
      if (wheel_ && wheel_->first_due() > target) return;
      // The wheel moves a whole slot down a level before it expires any of it. Do not wait for
      // that.
      expiring* seen = nullptr;
      const auto notice = [&](expiring& node) {
        if (tick_of(node) <= target) seen = &node;
      };
      if (advance(target, step, notice, expire)) return;
      if (size_ == before && seen != nullptr) {
        erase(*seen);
        expire(*seen);
      }
    }
  }

  [[nodiscard]] time_point next_look() const noexcept {
    if (wheel_) return time_of(wheel_->next_event());
    return sorted_.empty() ? never : time_of(tick_of(sorted_.front<expiring>()));
  }

 private:
  static constexpr std::size_t longest_list = 32;

  template <std::invocable<expiring&> Visit, std::invocable<expiring&> Expire>
  bool advance(tick_t target, std::size_t budget, Visit visit, Expire expire) noexcept {
    if (wheel_) {
      return wheel_->advance(
          target, budget,
          [&](wheel_node& node) {
            visit(static_cast<expiring&>(node));
            return tick_of(static_cast<expiring&>(node));
          },
          [&](wheel_node& node) {
            forget(static_cast<expiring&>(node));
            expire(static_cast<expiring&>(node));
          });
    }
    while (!sorted_.empty() && tick_of(sorted_.front<expiring>()) <= target) {
      if (budget-- == 0) return false;
      auto& node = sorted_.front<expiring>();
      erase(node);
      expire(node);
    }
    return true;
  }

  /// Searches from the back, which is where an entry with the usual time to live belongs.
  void sort_in(expiring& node) noexcept {
    list_node* next = &sorted_;
    while (next->prev != &sorted_ && static_cast<expiring*>(next->prev)->deadline > node.deadline) {
      next = next->prev;
    }
    node.link_before(*next);
  }

  [[nodiscard]] tick_t tick_of(const expiring& node) const noexcept {
    return clock_.deadline_tick(node.deadline);
  }

  [[nodiscard]] time_point time_of(tick_t tick) const noexcept {
    return tick == no_tick ? never : clock_.start_of(tick);
  }

  void forget(expiring& node) noexcept {
    --size_;
    if (tracks_use_) by_use_.erase(by_use_.iterator_to(node));
  }

  const wheel_clock& clock_;
  std::unique_ptr<wheel> wheel_;
  list sorted_;  // Empty while there is a wheel.
  std::size_t size_ = 0;
  boost::intrusive::list<expiring, boost::intrusive::constant_time_size<false>> by_use_;
  bool tracks_use_;
};

}  // namespace tickwheel::detail
