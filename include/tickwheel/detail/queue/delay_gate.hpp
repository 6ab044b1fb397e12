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
class delay_gate final : public gate_entry {
 public:
  explicit delay_gate(engine& core);

  void insert(delayed& node, time_point deadline) noexcept;

  /// Returns false if the node has been set aside.
  bool remove(delayed& node) noexcept;
  bool move(delayed& node, time_point deadline) noexcept;
  [[nodiscard]] bool holds(const delayed& node) const noexcept;

  /// Removes the earliest node, if it is due.
  delayed* remove_due() noexcept;

  /// For a wait that has fired. Null if it was let through by `open`.
  delayed* collect() noexcept;

  /// Lets every wait through from now on, with nothing.
  void open() noexcept;

  [[nodiscard]] std::size_t size() const noexcept;

 private:
  [[nodiscard]] std::size_t backlog(time_point horizon, std::size_t most) noexcept override;
  [[nodiscard]] time_point more_due_by(time_point horizon) const noexcept override;
  bool promise(time_point horizon) noexcept override;
  void end_promise() noexcept override;
  std::optional<time_point> admit(time_point now) noexcept override;
  [[nodiscard]] time_point next_look() const noexcept;
  void take_out(delayed& node) noexcept;
  void follow(const held_lock& held) noexcept;

  engine& core_;
  delay_order order_;
  list set_aside_;
  std::size_t size_ = 0;
  std::size_t on_their_way_ = 0;  // Consumers; there is a promised value for each, unless it left.
  bool open_ = false;
};

}  // namespace tickwheel::detail
