#pragma once

#include <tickwheel/detail/core/engine.hpp>
#include <tickwheel/detail/queue/delay_order.hpp>
#include <tickwheel/detail/support/list.hpp>

#include <cstddef>

namespace tickwheel::detail {

/// The timer that a `delay_queue`'s consumers wait on. Its deadline follows the earliest value
/// that no consumer is on its way to. It sets a value aside only as a wait fires, so a cancelled
/// wait has taken nothing.
///
/// The engine's lock guards it, and each public member takes that lock.
class queue_entry final : public item_entry {
 public:
  explicit queue_entry(engine& core);

  void insert(delayed& node, time_point deadline) noexcept;

  /// Returns false if the node has been set aside.
  bool remove(delayed& node) noexcept;
  bool move(delayed& node, time_point deadline) noexcept;
  [[nodiscard]] bool holds(const delayed& node) const noexcept;

  /// Removes the earliest node, if it is due.
  delayed* remove_due() noexcept;

  /// The node that was set aside for a wait that has fired.
  delayed& collect() noexcept;

  [[nodiscard]] std::size_t size() const noexcept;

 private:
  [[nodiscard]] time_point deadline() const noexcept override;
  [[nodiscard]] bool has_item(time_point when) noexcept override;
  [[nodiscard]] std::optional<time_point> take_item(time_point now) noexcept override;
  void take_out(delayed& node) noexcept;
  void follow(const held_lock& held) noexcept;

  engine& core_;
  delay_order order_;
  list set_aside_;
  std::size_t size_ = 0;
};

}  // namespace tickwheel::detail
