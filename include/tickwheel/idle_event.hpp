#pragma once

#include <cstdint>

namespace tickwheel {

enum class idle_reason : std::uint8_t {
  reader_idle,
  writer_idle,
  all_idle,
  lifetime,  ///< Ends the watch.
  evicted,   ///< Ends the watch.
};

/// Why an `idle_reaper` calls back.
struct idle_event {
  idle_reason reason;
  bool first;    ///< The first for this reason since the activity that it measures.
  bool closing;  ///< The connection should be closed. Only these count against the cap on closes.

  friend bool operator==(const idle_event&, const idle_event&) = default;
};

}  // namespace tickwheel
