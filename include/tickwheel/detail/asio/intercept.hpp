#pragma once

#include <tickwheel/detail/asio/asio.hpp>

#include <boost/asio/associator.hpp>

namespace tickwheel::detail {

/// A handler that calls `action(handler, results...)`, and has the associations of `handler`.
template <class Handler, class Action>
struct intercepted {
  template <class... Results>
  void operator()(Results&&... results) {
    std::move(action)(std::move(handler), std::forward<Results>(results)...);
  }

  Handler handler;
  Action action;
};

template <class Handler, class Action>
intercepted<std::decay_t<Handler>, Action> intercept(Handler&& handler, Action action) {
  return {std::forward<Handler>(handler), std::move(action)};
}

/// The initiation of an operation on a tool, which `asio::cancel_after` can ask for an executor.
template <class Start>
struct initiation_on {
  using executor_type = asio::any_io_executor;

  [[nodiscard]] const executor_type& get_executor() const noexcept { return *executor; }

  template <class... Args>
  void operator()(Args&&... args) const {
    start(std::forward<Args>(args)...);
  }

  const executor_type* executor;
  Start start;
};

template <class Start>
initiation_on<Start> initiate_on(const asio::any_io_executor& ex, Start start) {
  return {&ex, std::move(start)};
}

}  // namespace tickwheel::detail

template <template <class, class> class Associator, class Handler, class Action, class Candidate>
struct boost::asio::associator<Associator, tickwheel::detail::intercepted<Handler, Action>,
                               Candidate> : Associator<Handler, Candidate> {
  template <class... Fallback>
  static typename Associator<Handler, Candidate>::type get(
      const tickwheel::detail::intercepted<Handler, Action>& outer,
      const Fallback&... fallback) noexcept {
    return Associator<Handler, Candidate>::get(outer.handler, fallback...);
  }
};
