#pragma once

#include <boost/assert.hpp>

#include <array>
#include <cstddef>
#include <span>

namespace tickwheel::detail {

/// Objects to be dealt with together, so that their cache misses overlap.
template <class T>
class batch {
 public:
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] bool full() const noexcept { return size_ == items_.size(); }
  [[nodiscard]] std::span<T* const> items() const noexcept { return {items_.data(), size_}; }

  void push(T& item) noexcept {
    BOOST_ASSERT(!full());
    items_[size_++] = &item;
  }

  void clear() noexcept { size_ = 0; }

 private:
  std::size_t size_ = 0;
  std::array<T*, 32> items_;
};

}  // namespace tickwheel::detail
