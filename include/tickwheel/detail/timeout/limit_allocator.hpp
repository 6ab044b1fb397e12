#pragma once

#include <tickwheel/detail/asio/asio.hpp>

#include TICKWHEEL_ASIO_HEADER(detail/recycling_allocator.hpp)

namespace tickwheel::detail {

/// The handler's allocator for a limit; if it has none, one that keeps a few blocks per thread.
///
/// Those are not the blocks of `asio::recycling_allocator`. The operation under the limit would
/// take the limit's larger block from there, and each limit would cost a `malloc`.
/// `asio::cancel_after` keeps its blocks apart in the same way.
template <class T, class Handler>
using limit_allocator = std::conditional_t<
    has_default_allocator<Handler>,
    asio::detail::recycling_allocator<T, asio::detail::thread_info_base::parallel_group_tag>,
    allocator_of<T, Handler>>;

template <class T, class Handler>
limit_allocator<T, Handler> limit_allocator_for([[maybe_unused]] const Handler& handler) noexcept {
  if constexpr (has_default_allocator<Handler>) {
    return {};
  } else {
    return allocator_for<T>(handler);
  }
}

}  // namespace tickwheel::detail
