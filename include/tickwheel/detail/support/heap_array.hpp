#pragma once

#include <tickwheel/detail/support/memory_source.hpp>

#include <cstddef>
#include <memory>

namespace tickwheel::detail {

template <class T>
struct array_deleter {
  void operator()(T* first) const noexcept {
    std::destroy_n(first, size);
    source->deallocate(static_cast<void*>(first), size * sizeof(T), alignof(T));
  }

  memory_source* source = nullptr;
  std::size_t size = 0;
};

/// For members that both the library and users' code see. The layout of a `std::vector` depends on
/// the standard library's debug mode.
template <class T>
using heap_array = std::unique_ptr<T[], array_deleter<T>>;  // NOLINT(modernize-avoid-c-arrays)

template <class T>
heap_array<T> make_heap_array(std::size_t size, memory_source& source = memory_source::heap()) {
  auto* const first = static_cast<T*>(source.allocate(size * sizeof(T), alignof(T)));
  std::uninitialized_value_construct_n(first, size);
  return heap_array<T>(first, {&source, size});
}

}  // namespace tickwheel::detail
