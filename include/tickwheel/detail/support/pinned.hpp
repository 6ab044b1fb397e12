#pragma once

namespace tickwheel::detail {

/// Base of a class that others point to, which is therefore neither copied nor moved.
class pinned {
 public:
  pinned(const pinned&) = delete;
  pinned(pinned&&) = delete;
  pinned& operator=(const pinned&) = delete;
  pinned& operator=(pinned&&) = delete;

 protected:
  pinned() = default;
  ~pinned() = default;
};

}  // namespace tickwheel::detail
