#include "support/counting_heap.hpp"

#include <cstdlib>
#include <new>

namespace {

std::size_t made = 0;
std::size_t live = 0;
std::size_t until_failure = 0;

void* take(std::size_t size, std::size_t alignment) {
  if (until_failure != 0) {
    --until_failure;
    if (until_failure == 0) throw std::bad_alloc();
  }
  void* const block = std::aligned_alloc(alignment, ((size / alignment) + 1) * alignment);
  if (block == nullptr) throw std::bad_alloc();
  ++made;
  ++live;
  return block;
}

void give_back(void* block) noexcept {
  if (block != nullptr) --live;
  std::free(block);
}

}  // namespace

std::size_t counting_heap::allocations() { return made; }
std::size_t counting_heap::live_blocks() { return live; }
void counting_heap::fail_at(std::size_t n) { until_failure = n; }
bool counting_heap::failure_pending() { return until_failure != 0; }

void* operator new(std::size_t size) { return take(size, alignof(std::max_align_t)); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return take(size, static_cast<std::size_t>(alignment));
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++live;
  return std::malloc(size);
}

void operator delete(void* block) noexcept { give_back(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { give_back(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { give_back(block); }

void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  give_back(block);
}
