#pragma once

#include <cstdint>

namespace tickwheel::detail {

/// What sets `timed_stream` and `basic_stream` apart.
enum class stream_rules : std::uint8_t {
  /// A limit cancels its operation, and a new deadline applies to pending ones.
  cancelling,

  /// Beast's. A limit closes the stream, a pending operation keeps its deadline, and overlapping
  /// ones are tolerated.
  closing,
};

enum class stream_operation : std::uint8_t { transfer, connect, teardown };

}  // namespace tickwheel::detail
