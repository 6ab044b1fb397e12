#include <tickwheel/detail/support/platform.hpp>

#include <memory>

#if defined(__linux__)
#include <sys/mman.h>
#endif

#if defined(__ELF__)
// Weak, so null in a program without the sanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __asan_poison_memory_region(const volatile void*, std::size_t);
extern "C" [[gnu::weak]] void __asan_unpoison_memory_region(const volatile void*, std::size_t);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
#endif

namespace tickwheel::detail::platform {

#if defined(__linux__)

std::size_t discardable_page() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

namespace {

void advise(void* block, std::size_t size, int advice) noexcept {
  const std::size_t page = discardable_page();
  if (std::align(page, page, block, size) != nullptr) madvise(block, size - (size % page), advice);
}

}  // namespace

void discard_pages(void* block, std::size_t size) noexcept { advise(block, size, MADV_DONTNEED); }

void populate_pages(void* block, std::size_t size) noexcept {
  constexpr int populate_write = 23;  // Older headers lack the name, and older kernels refuse it.
  advise(block, size, populate_write);
}

#else

std::size_t discardable_page() noexcept { return 0; }
void discard_pages(void* /*block*/, std::size_t /*size*/) noexcept {}
void populate_pages(void* /*block*/, std::size_t /*size*/) noexcept {}

#endif

#if defined(__ELF__)

bool can_poison() noexcept { return &__asan_poison_memory_region != nullptr; }

void poison(void* memory, std::size_t size) noexcept {
  if (can_poison()) __asan_poison_memory_region(memory, size);
}

void unpoison(void* memory, std::size_t size) noexcept {
  if (can_poison()) __asan_unpoison_memory_region(memory, size);
}

#else

bool can_poison() noexcept { return false; }
void poison(void* /*memory*/, std::size_t /*size*/) noexcept {}
void unpoison(void* /*memory*/, std::size_t /*size*/) noexcept {}

#endif

}  // namespace tickwheel::detail::platform
