#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/support/memory_source.hpp>

#include <array>
#include <cstddef>

namespace tickwheel::detail {

/// The heap, on an Asio whose contexts have no allocator of their own.
template <class Context = asio::execution_context>
struct context_memory final : memory_source {
  explicit context_memory(Context& /*context*/) noexcept {}
};

/// The context's allocator, in whole cache lines.
template <class Context>
  requires requires { typename Context::template allocator<void>; }
struct context_memory<Context> final : memory_source {
  explicit context_memory(Context& context) noexcept : allocator_(context) {}

  [[nodiscard]] void* allocate(std::size_t bytes, std::size_t /*alignment*/) override {
    return allocator_.allocate(lines_for(bytes));
  }

  void deallocate(void* block, std::size_t bytes, std::size_t /*alignment*/) noexcept override {
    allocator_.deallocate(static_cast<line*>(block), lines_for(bytes));
  }

 private:
  struct alignas(64) line {
    std::array<std::byte, 64> bytes;
  };

  static std::size_t lines_for(std::size_t bytes) noexcept {
    return (bytes + sizeof(line) - 1) / sizeof(line);
  }

  typename Context::template allocator<line> allocator_;
};

}  // namespace tickwheel::detail
