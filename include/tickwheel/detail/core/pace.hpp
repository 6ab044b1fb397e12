#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

namespace tickwheel::detail {

/// Lengthens turns while users cancel faster than a fixed budget delivers, since the backlog would
/// otherwise grow for ever. A burst or two leave them short.
class pace {
 public:
  /// How many aborted waits a turn that finds `backlog` of them may deliver beyond its `budget`.
  std::size_t extra_for(std::size_t backlog, std::size_t budget) noexcept {
    const std::size_t before = std::exchange(backlog_, backlog);
    if (backlog <= budget) {
      extra_ = 0;
    } else if (before > budget && backlog > before) {
      extra_ = std::min(backlog, (2 * extra_) + budget);
    }
    return extra_;
  }

 private:
  std::size_t backlog_ = 0;
  std::size_t extra_ = 0;
};

}  // namespace tickwheel::detail
