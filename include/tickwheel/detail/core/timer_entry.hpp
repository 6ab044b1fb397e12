#pragma once

#include <tickwheel/detail/support/time.hpp>
#include <tickwheel/detail/wheel/wheel.hpp>

#include <atomic>
#include <cstdint>

namespace tickwheel::detail {

class wait_op;

/// A deadline and the waits on it. While `engaged`, the engine's lock guards every field.
struct timer_entry : wheel_node {
  enum class kinds : std::uint8_t { fixed, gate, elastic, alarm };
  enum class places : std::uint8_t { nowhere, wheel, due };

  time_point expiry;
  wait_op* waits = nullptr;  ///< A ring, oldest first.

  std::uint32_t settled_before = 0;  ///< When due: how many settled waits go first, modulo 2^32.

  /// Whether the engine may touch this entry. Clearing it is the last thing that the engine does.
  std::atomic<bool> engaged{false};
  kinds kind = kinds::fixed;
  places place = places::nowhere;
  bool overdue : 1 = false;  ///< The deadline had passed when it was filed.
  bool crowded : 1 = false;  ///< More than one wait, or one that was handed off.
  bool staged : 1 = false;   ///< Is one of the engine's staged entries.
};

/// An entry that has one thing to give to each wait: a tick, or a value.
class gate_entry : public timer_entry {
 public:
  /// Called with the lock held, just before a wait fires. Sets aside what that wait gets, or
  /// returns false to keep it waiting. Either way it may move `expiry` later.
  virtual bool admit(time_point now) noexcept = 0;

 protected:
  gate_entry() noexcept { kind = kinds::gate; }
  ~gate_entry() = default;
};

/// An entry whose deadline can move later without the engine being told.
class elastic_entry : public timer_entry {
 public:
  /// Called with the lock held, whenever the engine is about to act on `expiry`.
  [[nodiscard]] virtual time_point deadline() const noexcept = 0;

 protected:
  explicit elastic_entry(kinds which = kinds::elastic) noexcept { kind = which; }
  ~elastic_entry() = default;
};

}  // namespace tickwheel::detail
