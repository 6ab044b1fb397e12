#pragma once

// Everything that standard C++ does not offer, each with a standard fallback.

#include <bit>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

#if defined(__linux__)
#include <linux/sockios.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <ctime>
#endif

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace tickwheel::detail::platform {

/// Differs between the two sides of a `fork`.
inline std::uint64_t process_id() noexcept {
#if __has_include(<unistd.h>)
  return static_cast<std::uint64_t>(getpid());
#else
  return 0;
#endif
}

inline void prefetch([[maybe_unused]] const void* address) noexcept {
#if defined(__GNUC__)
  __builtin_prefetch(address, 1);
#endif
}

/// Also fetches the byte at `last` from there. Neither needs to exist.
inline void prefetch(const void* address, std::size_t last) noexcept {
  prefetch(address);
  prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(address) + last));
}

/// Fetches `size` bytes at once, where a lock between the uses would make each miss wait its turn.
inline void prefetch_all(const void* address, std::size_t size) noexcept {
  for (std::size_t at = 0; at < size; at += 64) {
    prefetch(std::bit_cast<const void*>(std::bit_cast<std::uintptr_t>(address) + at));
  }
}

inline void relax_cpu() noexcept {
#if defined(__GNUC__) && defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__GNUC__) && defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Lets the system have the whole pages within a block whose contents are no longer needed.
void discard_pages(void* block, std::size_t size) noexcept;

/// Has the system map the whole pages within a block at once, for a fraction of a fault on each.
void populate_pages(void* block, std::size_t size) noexcept;

/// The unit in which `discard_pages` works, or zero if it does nothing.
std::size_t discardable_page() noexcept;

/// Whether the program runs under AddressSanitizer, even if this library was built without it.
bool can_poison() noexcept;
void poison(void* memory, std::size_t size) noexcept;
void unpoison(void* memory, std::size_t size) noexcept;

#if defined(__linux__)

inline std::chrono::nanoseconds to_duration(const timespec& value) noexcept {
  return std::chrono::seconds(value.tv_sec) + std::chrono::nanoseconds(value.tv_nsec);
}

/// `steady_clock` as of the latest kernel tick, at a quarter of the cost.
inline std::chrono::steady_clock::time_point coarse_now() noexcept {
  timespec value;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &value);
  return std::chrono::steady_clock::time_point(to_duration(value));
}

/// The most that `coarse_now` trails `steady_clock`. It is normally under two kernel ticks; when
/// the core that keeps time stalls, Linux has another one step in after five.
inline std::chrono::nanoseconds coarse_lag() noexcept {
  timespec value{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &value);
  return 8 * to_duration(value);
}

inline void name_this_thread(const char* name) noexcept {
  pthread_setname_np(pthread_self(), name);
}

/// What a socket has been given to send, and its peer has not yet taken.
inline std::optional<std::size_t> unsent_bytes(int socket) noexcept {
  int bytes = 0;
  if (ioctl(socket, TIOCOUTQ, &bytes) != 0) return std::nullopt;
  return static_cast<std::size_t>(bytes);
}

/// The part of those that TCP has not even transmitted, because the peer or the path has no room
/// for it. Nothing for any other socket.
inline std::optional<std::size_t> held_back_bytes(int socket) noexcept {
  int bytes = 0;
  if (ioctl(socket, SIOCOUTQNSD, &bytes) != 0) return std::nullopt;
  return static_cast<std::size_t>(bytes);
}

#else

inline std::chrono::steady_clock::time_point coarse_now() noexcept {
  return std::chrono::steady_clock::now();
}
inline std::chrono::nanoseconds coarse_lag() noexcept { return {}; }
inline void name_this_thread(const char* /*name*/) noexcept {}
std::optional<std::size_t> unsent_bytes(std::integral auto /*socket*/) noexcept {
  return std::nullopt;
}
std::optional<std::size_t> held_back_bytes(std::integral auto /*socket*/) noexcept {
  return std::nullopt;
}

#endif

}  // namespace tickwheel::detail::platform
