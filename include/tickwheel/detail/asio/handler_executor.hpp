#pragma once

#include <tickwheel/detail/asio/asio.hpp>

namespace tickwheel::detail {

/// Where `handler` runs: on its own executor, else on `io`. The result may refer to either.
///
/// Every tool asks here, so that none leaves out `io`. An `any_completion_handler` has an executor
/// type even if it has no executor, and would then answer with the system's.
template <class Handler, executor IoExecutor>
decltype(auto) handler_executor([[maybe_unused]] const Handler& handler,
                                const IoExecutor& io) noexcept {
  if constexpr (has_own_executor<Handler>) {
    return asio::get_associated_executor(handler, io);
  } else {
    return io;
  }
}

template <class Handler, executor IoExecutor>
using handler_executor_t = asio::associated_executor_t<Handler, IoExecutor>;

}  // namespace tickwheel::detail
