#pragma once

#include <tickwheel/detail/limit/ensure_strand.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>

#include TICKWHEEL_ASIO_HEADER(associator.hpp)

#include <variant>

namespace tickwheel::detail {

/// The strand of a handler from `strand.wrap`, which is not its associated executor; else `None`.
/// It has the form of an associator, so that Asio's adapters and composed operations pass it on.
template <class Handler, class None>
struct wrapping_strand {
  using type = None;
  static type get(const Handler& /*handler*/, const None& /*none*/ = {}) noexcept { return {}; }
};

template <class Handler, class None>
  requires executor<decltype(Handler::dispatcher_)>
struct wrapping_strand<Handler, None> {
  using type = decltype(Handler::dispatcher_);
  static type get(const Handler& handler, const None& /*none*/ = {}) noexcept {
    return handler.dispatcher_;
  }
};

template <class Handler, class None>
  requires requires { typename asio::associator<wrapping_strand, Handler, None>::type; }
struct wrapping_strand<Handler, None> : asio::associator<wrapping_strand, Handler, None> {};

/// Where the steps that lead to `handler` run, one at a time. `strand` is `ensure_strand(ex)`.
template <class Handler, io_executor Executor, io_executor Strand>
auto step_executor(const Handler& handler, [[maybe_unused]] const Executor& ex,
                   const Strand& strand) {
  using wrap = wrapping_strand<Handler, std::monostate>;
  if constexpr (executor<typename wrap::type>) {
    return wrap::get(handler);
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
