#pragma once

#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/hooks.hpp>

#include TICKWHEEL_ASIO_HEADER(associator.hpp)

namespace tickwheel::detail {

/// A handler that calls `action(handler, results...)`, and has the associations of `handler`. If
/// the action has a `slot()`, that is its cancellation slot.
template <class Handler, class Action>
struct intercepted : forwards_hooks<intercepted<Handler, Action>> {
  template <class... Results>
  void operator()(Results&&... results) {
    std::move(action)(std::move(handler), std::forward<Results>(results)...);
  }

  [[nodiscard]] Handler& wrapped() noexcept { return handler; }

  Handler handler;
  Action action;
};

template <class Handler, class Action>
intercepted<std::decay_t<Handler>, Action> intercept(Handler&& handler, Action action) {
  return {{}, std::forward<Handler>(handler), std::move(action)};
}

}  // namespace tickwheel::detail

template <template <class, class> class Associator, class Handler, class Action, class Candidate>
struct TICKWHEEL_ASIO_NAMESPACE::associator<
    Associator, tickwheel::detail::intercepted<Handler, Action>, Candidate>
    : Associator<Handler, Candidate> {
  template <class... Fallback>
  static typename Associator<Handler, Candidate>::type get(
      const tickwheel::detail::intercepted<Handler, Action>& outer,
      const Fallback&... fallback) noexcept {
    return Associator<Handler, Candidate>::get(outer.handler, fallback...);
  }
};

template <class Handler, class Action, class Candidate>
  requires requires(const Action& action) { action.slot(); }
struct TICKWHEEL_ASIO_NAMESPACE::associated_cancellation_slot<
    tickwheel::detail::intercepted<Handler, Action>, Candidate> {
  using type = decltype(std::declval<const Action&>().slot());

  template <class... Fallback>
  static type get(const tickwheel::detail::intercepted<Handler, Action>& outer,
                  const Fallback&... /*fallback*/) noexcept {
    return outer.action.slot();
  }
};
