#include "support/counting_heap.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace {

std::size_t made = 0;
std::size_t live = 0;
std::size_t bytes = 0;
std::size_t until_failure = 0;

struct header {
  void* start;
  std::size_t size;
};

void* allocate(std::size_t size, std::size_t alignment) noexcept {
  alignment = std::max(alignment, alignof(std::max_align_t));
  std::size_t room = size + alignment;
  void* const start = std::malloc(sizeof(header) + room);
  if (start == nullptr) std::abort();
  void* block = static_cast<header*>(start) + 1;
  std::align(alignment, size, block, room);
  static_cast<header*>(block)[-1] = {start, size};
  ++live;
  bytes += size;
  return block;
}

void* take(std::size_t size, std::size_t alignment) {
  if (until_failure != 0) {
    --until_failure;
    if (until_failure == 0) throw std::bad_alloc();
  }
  ++made;
  return allocate(size, alignment);
}

void give_back(void* block) noexcept {
  if (block == nullptr) return;
  const header info = static_cast<header*>(block)[-1];
  --live;
  bytes -= info.size;
  std::free(info.start);
}

}  // namespace

std::size_t counting_heap::allocations() { return made; }
std::size_t counting_heap::live_blocks() { return live; }
std::size_t counting_heap::live_bytes() { return bytes; }
void counting_heap::fail_at(std::size_t n) { until_failure = n; }
bool counting_heap::failure_pending() { return until_failure != 0; }

void* operator new(std::size_t size) { return take(size, alignof(std::max_align_t)); }

void* operator new(std::size_t size, std::align_val_t alignment) {
  return take(size, static_cast<std::size_t>(alignment));
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(size, 1);
}

void operator delete(void* block) noexcept { give_back(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { give_back(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { give_back(block); }

void operator delete(void* block, std::size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  give_back(block);
}
