#pragma once

#include <memory>

namespace tickwheel::detail {

/// For members that both the library and users' code see. The layout of a `std::vector` depends on
/// the standard library's debug mode.
template <class T>
using heap_array = std::unique_ptr<T[]>;  // NOLINT(modernize-avoid-c-arrays)

template <class T>
heap_array<T> make_heap_array(std::size_t size) {
  return heap_array<T>(new T[size]());
}

}  // namespace tickwheel::detail
