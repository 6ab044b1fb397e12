#pragma once

#include <tickwheel/detail/asio/run_queue.hpp>

#include <memory>
#include <type_traits>

namespace tickwheel::detail {

/// The handler's allocator for a wait or a limit; if it has none, one that keeps a few blocks for
/// each thread.
///
/// Those are not the blocks of `asio::recycling_allocator`. The socket operation beside the wait
/// would take turns at them with a block of another size, and each would then cost a `malloc`.
template <class T, class Handler>
using allocator_of =
    std::conditional_t<has_default_allocator<Handler>, second_recycling_allocator<T>,
                       typename std::allocator_traits<
                           asio::associated_allocator_t<Handler>>::template rebind_alloc<T>>;

template <class T, class Handler>
allocator_of<T, Handler> allocator_for([[maybe_unused]] const Handler& handler) noexcept {
  if constexpr (has_default_allocator<Handler>) {
    return {};
  } else {
    return allocator_of<T, Handler>(asio::get_associated_allocator(handler));
  }
}

}  // namespace tickwheel::detail
