#pragma once

#include <cstddef>

/// Replaces the global `operator new` in a single-threaded test program.
namespace counting_heap {

std::size_t allocations();
std::size_t live_blocks();
std::size_t live_bytes();

/// The `n`th allocation from now throws, counting from 1. Zero: none.
void fail_at(std::size_t n);

/// Whether the failure that was asked for is still to come.
bool failure_pending();

}  // namespace counting_heap
