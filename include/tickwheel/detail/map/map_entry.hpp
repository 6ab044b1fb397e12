#pragma once

#include <tickwheel/detail/map/expiry_order.hpp>

#include <cstdint>
#include <utility>

namespace tickwheel::detail {

struct entry_header {
  std::uint32_t hash = 0;          // Kept, so that the table can move an entry without its key.
  std::uint32_t slab : 30 = 0;     // Where its memory came from.
  std::uint32_t in_table : 1 = 0;  // It has not been removed or replaced.
  std::uint32_t evicted : 1 = 0;
};

/// One entry of an `expiring_map`. A look-up reads the deadline and the key, so they lie together.
template <class Key, class Value>
struct map_entry : entry_header, expiring {
  template <class KeySource, class... Args>
  explicit map_entry(std::in_place_t /*tag*/, KeySource&& source, Args&&... args)
      : key(std::forward<KeySource>(source)), value(std::forward<Args>(args)...) {}

  Key key;
  Value value;
};

}  // namespace tickwheel::detail
