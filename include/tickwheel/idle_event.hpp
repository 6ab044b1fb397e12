#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <cstdint>

namespace tickwheel {

/// Which of the `reaper_limits` a connection has reached.
enum class idle_reason : std::uint8_t {
  reader_idle,  ///< No read for `reaper_limits::reader_idle`.
  writer_idle,  ///< No write for `reaper_limits::writer_idle`: time for a heartbeat.
  all_idle,     ///< Neither for `reaper_limits::all_idle`.
  lifetime,     ///< Older than `reaper_limits::max_lifetime`. Ends the watch.
  evicted,      ///< The longest silent, past `reaper_limits::max_connections`. Ends the watch.
};

/// Why an `idle_reaper` calls back.
struct idle_event {
  idle_reason reason;  ///< The limit that was reached.
  bool first;          ///< The first for this reason since the activity that it measures.
  bool closing;        ///< Close the connection. Only these count against the cap on closes.

  /// Compares all three fields.
  friend bool operator==(const idle_event&, const idle_event&) = default;
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
