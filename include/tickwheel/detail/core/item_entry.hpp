#pragma once

#include <tickwheel/detail/core/timer_entry.hpp>
#include <tickwheel/detail/support/list.hpp>

#include <cstddef>
#include <optional>

namespace tickwheel::detail {

/// An entry that gives one item to each wait: a ticker's tick, or a queue's value. Its `deadline`
/// is that of the first item beyond those that waits are `on_their_way` to. The engine's lock
/// guards all of it.
class item_entry : public dynamic_entry {
 public:
  /// For a `deadline` that has come by `when`. Returns false if that only stood for a step of
  /// bookkeeping, which it has now taken.
  [[nodiscard]] virtual bool has_item(time_point /*when*/) noexcept { return true; }

  /// Takes an item for a wait that has arrived, and returns when it was due. Returns nothing to
  /// keep the wait waiting.
  [[nodiscard]] virtual std::optional<time_point> take_item(time_point now) noexcept = 0;

  std::size_t on_their_way = 0;
  std::size_t sends = 0;          ///< How many waits it has ever sent.
  wait_op* sent_up_to = nullptr;  ///< If not null, this wait and all older ones have been sent.
  list slices;                    ///< Those that are delivering its items at this moment.
  time_point queued_at = never;   ///< See `slice`.
  std::optional<outcome> closed;  ///< How every wait ends from now on.

  /// The next wait is left to the slice of an older one, which is queued on the same executor. If
  /// the tick kept sending them, each would always find another ahead of it, and no slice could go
  /// on.
  bool left_to_slice = false;

  /// A wait has been cancelled. The next is queued behind it, and not delivered within a slice.
  bool follows_ended = false;

 protected:
  item_entry() noexcept : dynamic_entry(entry_kind::items) {}
  ~item_entry() = default;
};

/// The entry as an `item_entry`, or null.
inline item_entry* items_of(timer_entry& entry) noexcept {
  return entry.kind == entry_kind::items ? static_cast<item_entry*>(&entry) : nullptr;
}

}  // namespace tickwheel::detail
