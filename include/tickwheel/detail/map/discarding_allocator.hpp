#pragma once

#include <tickwheel/detail/support/platform.hpp>

#include <cstddef>
#include <memory>

namespace tickwheel::detail {

/// `std::allocator`, except that a freed block's pages go back to the system. The heap would keep
/// them for as long as a block above them is in use.
template <class T>
struct discarding_allocator {
  using value_type = T;

  discarding_allocator() noexcept = default;

  template <class Other>
  discarding_allocator(const discarding_allocator<Other>& /*other*/) noexcept {}

  [[nodiscard]] T* allocate(std::size_t count) { return std::allocator<T>().allocate(count); }

  void deallocate(T* block, std::size_t count) noexcept {
    platform::discard_pages(block, count * sizeof(T));
    std::allocator<T>().deallocate(block, count);
  }

  friend bool operator==(const discarding_allocator&, const discarding_allocator&) = default;
};

}  // namespace tickwheel::detail
