#pragma once

#include <cstddef>

namespace bench {

/// Bytes in use by the allocator's own count, its headers and padding included.
std::size_t heap_bytes();

/// Allocations that this thread has made.
std::size_t allocations();

/// Merges free blocks, so that one benchmark does not scatter the next one's.
void tidy_heap();

}  // namespace bench
