#pragma once

#include <tickwheel/detail/core/wheel_clock.hpp>
#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel.hpp>

#include <boost/intrusive/set.hpp>

#include <cstddef>
#include <cstdint>
#include <tuple>

namespace tickwheel::detail {

struct delayed : wheel_node,
                 boost::intrusive::set_base_hook<boost::intrusive::optimize_size<true>> {
  time_point deadline;
  std::uint64_t order = 0;  // Breaks ties.
  bool overdue = false;     // When it was inserted.
  bool promised = false;    // To a consumer that is on its way.
  bool waiting = false;     // Still in its queue's order.

  friend bool operator<(const delayed& a, const delayed& b) noexcept {
    return std::tie(a.deadline, a.order) < std::tie(b.deadline, b.order);
  }
};

/// Hands out nodes in exact deadline order. They wait in a wheel, at constant cost, and only those
/// whose tick has come are sorted. No lock.
class delay_order {
 public:
  explicit delay_order(const wheel_clock& clock);

  void insert(delayed& node, time_point deadline) noexcept;
  void erase(delayed& node) noexcept;

  /// The earliest node, if it is due at `now` and `budget` steps suffice to know.
  delayed* first_due(time_point now, std::size_t budget) noexcept;

  /// Counts one more node as promised, if one is due as above.
  bool promise(time_point now, std::size_t budget) noexcept;
  [[nodiscard]] std::size_t promised() const noexcept { return promised_.size(); }

  /// Whether the latest `first_due` ran out of steps.
  [[nodiscard]] bool unfinished() const noexcept { return unfinished_; }

  /// A time at or before which more than `spoken_for` nodes can next be due.
  [[nodiscard]] time_point next_look(std::size_t spoken_for) const noexcept;

 private:
  delayed* first_unpromised(time_point now, std::size_t budget) noexcept;
  [[nodiscard]] tick_t tick_of(const delayed& node) const noexcept;

  const wheel_clock& clock_;
  wheel wheel_;
  boost::intrusive::set<delayed> near_;
  boost::intrusive::set<delayed> promised_;
  std::uint64_t inserted_ = 0;
  bool unfinished_ = false;
};

}  // namespace tickwheel::detail
