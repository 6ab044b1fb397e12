#pragma once

#include <tickwheel/detail/support/call_site.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace tickwheel::detail {

/// Counts the `time_hold`s of one virtual clock. Thread-safe, with or without the engine's lock.
///
/// There are two counts, so that a hold that came and went between two looks is seen too.
struct time_holds {
  /// How long `run_virtual` waits for one, in real time, before it logs a warning.
  static constexpr std::chrono::seconds patience{3};

  std::atomic<std::uint64_t> taken{0};
  std::atomic<std::uint64_t> released{0};
  std::atomic<call_site> latest;
};

}  // namespace tickwheel::detail
