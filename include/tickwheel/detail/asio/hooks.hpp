#pragma once

// Asio's older way for a handler to say where it runs. Up to Boost 1.83, `strand.wrap` knows no
// other, so a handler that wraps another has to pass the hook on.

#include <tickwheel/detail/asio/asio.hpp>

#include TICKWHEEL_ASIO_HEADER(handler_continuation_hook.hpp)

#include <memory>

#if TICKWHEEL_ASIO_VERSION < 102900 && !defined(TICKWHEEL_ASIO_NO_DEPRECATED)
#include TICKWHEEL_ASIO_HEADER(handler_invoke_hook.hpp)
#define TICKWHEEL_HAS_INVOKE_HOOK
#endif

namespace tickwheel::detail {

/// Calls `function` where the steps that lead to `handler` run.
template <class Function, class Handler>
void invoke_by_hook(Function& function, [[maybe_unused]] Handler& handler) {
#if defined(TICKWHEEL_HAS_INVOKE_HOOK)
  using asio::asio_handler_invoke;
  asio_handler_invoke(function, std::addressof(handler));
#else
  function();
#endif
}

/// Base of a `Wrapper` whose `wrapped()` returns the handler inside it.
template <class Wrapper>
struct forwards_hooks {  // NOLINT(bugprone-crtp-constructor-accessibility): a base of aggregates.
#if defined(TICKWHEEL_HAS_INVOKE_HOOK)
  template <class Function>
  friend void asio_handler_invoke(Function&& function, Wrapper* self) {
    invoke_by_hook(function, self->wrapped());
  }
#endif

  friend bool asio_handler_is_continuation(Wrapper* self) {
    using asio::asio_handler_is_continuation;
    return asio_handler_is_continuation(std::addressof(self->wrapped()));
  }
};

}  // namespace tickwheel::detail
