#pragma once

#include <tickwheel/detail/asio/asio.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

namespace tickwheel::detail {

class driver;

/// Finds a context's driver without `use_service`, which takes a mutex and compares type names.
/// Contexts share a few of these by their addresses, and the first to come keeps one. Thread-safe.
///
/// A driver enters only the table of the module that made it. Any other module misses, and asks
/// Asio.
class driver_cache {
 public:
  static driver_cache& of(const asio::execution_context& context) noexcept {
    static std::array<driver_cache, 256> table;
    const auto address = std::uint64_t{std::bit_cast<std::uintptr_t>(&context)};
    return table[(address * 0x9e37'79b9'7f4a'7c15U) >> 56U];
  }

  [[nodiscard]] driver* find(const asio::execution_context& context) const noexcept {
    const bool hit = context_.load(std::memory_order_acquire) == &context;
    return hit ? driver_.load(std::memory_order_relaxed) : nullptr;
  }

  void offer(const asio::execution_context& context, driver& found) noexcept {
    driver* holder = driver_.load(std::memory_order_relaxed);
    if (holder == nullptr && driver_.compare_exchange_strong(holder, &found)) context_ = &context;
  }

  void forget(const driver& dying) noexcept {
    if (driver_ != &dying) return;
    context_ = nullptr;
    driver_ = nullptr;
  }

 private:
  std::atomic<const asio::execution_context*> context_{nullptr};
  std::atomic<driver*> driver_{nullptr};
};

}  // namespace tickwheel::detail
