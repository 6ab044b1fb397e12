#pragma once

// A stream keeps the handlers of its pending operations, and gives the next layer only a pointer.
// A handler of Beast's or of TLS is hundreds of bytes, and Asio moves what it is given four times
// on the way to a strand. The stream can also put off asking for the handler's executor until a
// limit has passed.

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/erased_executor.hpp>
#include <tickwheel/detail/asio/hooks.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/stream/stream_visit.hpp>
#include <tickwheel/detail/support/pinned.hpp>
#include <tickwheel/detail/support/scope_exit.hpp>

#include <cstddef>
#include <memory>
#include <new>

namespace tickwheel::detail {

/// A block of memory, which goes on after this header.
struct alignas(__STDCPP_DEFAULT_NEW_ALIGNMENT__) handler_block {
  handler_block* next_spare;
  std::size_t size;
};

class stored_handler_base : pinned {
 public:
  /// Where its operation may be cancelled, with work held there. Empty if that is `io`.
  [[nodiscard]] virtual asio::any_completion_executor executor(
      const asio::any_io_executor& io) const = 0;

  /// Makes the visit where the handler's hook says. One from `strand.wrap` names no executor.
  virtual void invoke(stream_visit& visit) = 0;

  stored_handler_base* older = nullptr;  ///< Another that is pending in the same direction.
  handler_block* block = nullptr;

 protected:
  stored_handler_base() = default;
  ~stored_handler_base() = default;
};

template <class Handler>
class stored_handler final : public stored_handler_base {
 public:
  template <class Source>
  stored_handler(std::in_place_t /*tag*/, Source&& source)
      : handler(std::forward<Source>(source)) {}

  [[nodiscard]] asio::any_completion_executor executor(
      [[maybe_unused]] const asio::any_io_executor& io) const override {
    if constexpr (has_serial_executor<Handler>) {
      return hold_work(
          to_any_executor<asio::any_completion_executor>(handler_executor(handler, io)));
    } else {
      return {};
    }
  }

  void invoke(stream_visit& visit) override { invoke_by_hook(visit, handler); }

  Handler handler;
};

/// Memory for the handlers of one stream. It is used again from one operation to the next, so a
/// stream that reads and writes in turn has one block. It has no lock.
class handler_store : pinned {
 public:
  handler_store() = default;

  ~handler_store() {
    while (spare_ != nullptr) drop_spare();
  }

  template <class Handler>
  [[nodiscard]] auto& store(Handler&& handler) {
    using stored = stored_handler<std::decay_t<Handler>>;
    constexpr bool over_aligned = alignof(stored) > alignof(handler_block);
    handler_block& block = take(sizeof(stored) + (over_aligned ? alignof(stored) : 0));
    scope_exit unless_stored([&] { give_back(block); });
    void* place = &block + 1;
    if constexpr (over_aligned) {
      std::size_t room = block.size;
      std::align(alignof(stored), sizeof(stored), place, room);
    }
    auto* const made = new (place) stored(std::in_place, std::forward<Handler>(handler));
    unless_stored.dismiss();
    made->block = &block;
    return *made;
  }

  template <class Handler>
  void destroy(stored_handler<Handler>& stored) noexcept {
    handler_block& block = *stored.block;
    std::destroy_at(&stored);
    give_back(block);
  }

  /// For a block whose handler has been destroyed.
  void give_back(handler_block& block) noexcept {
    block.next_spare = std::exchange(spare_, &block);
  }

 private:
  handler_block& take(std::size_t size) {
    if (spare_ == nullptr || spare_->size < size) [[unlikely]] {
      if (spare_ != nullptr) drop_spare();
      return *new (::operator new(sizeof(handler_block) + size)) handler_block{nullptr, size};
    }
    return *std::exchange(spare_, spare_->next_spare);
  }

  void drop_spare() noexcept { ::operator delete(std::exchange(spare_, spare_->next_spare)); }

  handler_block* spare_ = nullptr;
};

}  // namespace tickwheel::detail
