#pragma once

#include <tickwheel/detail/limit/dispatch_visit.hpp>
#include <tickwheel/detail/support/recursive_lock.hpp>

#include <mutex>

namespace tickwheel::detail {

/// A visit that takes the stream's lock first, since the stream may be moving to another wheel.
struct stream_visit {
  void operator()() const {
    const std::lock_guard held(*mutex);
    visit();
  }

  limit_visit visit;
  recursive_lock* mutex;  // The target's.
};

}  // namespace tickwheel::detail
