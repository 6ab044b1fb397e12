#pragma once

// A handler from `strand.wrap` names no executor, and goes to its strand only once it is called. A
// wait has to get there before it learns its result, so this finds the strand, also under the
// handlers of composed operations.

#include <tickwheel/detail/asio/asio.hpp>

#include TICKWHEEL_ASIO_HEADER(associator.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/wrapped_handler.hpp)

namespace tickwheel::detail {

/// An associator: `get` returns the strand that wraps a handler, else the fallback.
template <class Handler, class Fallback>
struct wrapping_strand {
  using type = Fallback;
  static type get(const Handler& /*handler*/, const Fallback& fallback = {}) noexcept {
    return fallback;
  }
};

template <class Handler, class Fallback>
  requires requires { typename asio::associator<wrapping_strand, Handler, Fallback>::type; }
struct wrapping_strand<Handler, Fallback> : asio::associator<wrapping_strand, Handler, Fallback> {};

template <executor Strand, class Handler, class IsContinuation, class Fallback>
struct wrapping_strand<asio::detail::wrapped_handler<Strand, Handler, IsContinuation>, Fallback> {
  using type = Strand;
  static type get(const asio::detail::wrapped_handler<Strand, Handler, IsContinuation>& handler,
                  const Fallback& /*fallback*/ = {}) noexcept {
    return handler.dispatcher_;
  }
};

template <class Handler>
concept is_wrapped_by_strand =
    !has_own_executor<Handler> && executor<typename wrapping_strand<Handler, std::nullptr_t>::type>;

}  // namespace tickwheel::detail
