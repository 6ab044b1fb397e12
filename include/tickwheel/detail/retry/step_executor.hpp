#pragma once

#include <tickwheel/detail/asio/wrapping_strand.hpp>
#include <tickwheel/detail/limit/ensure_strand.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>

#include <cstddef>

namespace tickwheel::detail {

/// Where the steps that lead to `handler` run, one at a time. `strand` is `ensure_strand(ex)`.
template <class Handler, io_executor Executor, io_executor Strand>
auto step_executor(const Handler& handler, [[maybe_unused]] const Executor& ex,
                   const Strand& strand) {
  using wrap = wrapping_strand<Handler, std::nullptr_t>;
  if constexpr (executor<typename wrap::type>) {
    return wrap::get(handler, nullptr);
  } else if constexpr (has_serial_executor<Handler>) {
    const auto& own = handler_executor(handler, strand);
    if constexpr (std::same_as<handler_executor_t<Handler, Strand>, Executor>) {
      if (own == ex) return strand;
    }
    return ensure_strand(own);
  } else {
    return strand;
  }
}

}  // namespace tickwheel::detail
