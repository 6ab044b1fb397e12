#pragma once

#include <tickwheel/detail/asio/asio.hpp>

namespace tickwheel::detail {

/// An initiation that names its executor, for `timeout` and `asio::cancel_after` to find.
template <class Executor, class Start, std::convertible_to<Executor> Holder = Executor>
struct initiation {
  using executor_type = std::remove_cvref_t<Executor>;

  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor; }

  template <class... Args>
  void operator()(Args&&... args) const {
    if constexpr (std::is_reference_v<Executor>) {
      start(std::forward<Args>(args)...);
    } else {
      start(executor, std::forward<Args>(args)...);
    }
  }

  Holder executor;
  Start start;
};

/// For a member of an object that keeps `ex`. Calls `start(handler, args...)`.
template <executor Executor, class Start>
initiation<const Executor&, Start> initiate_on(const Executor& ex, Start start) {
  return {ex, std::move(start)};
}

/// For a free function. Keeps `ex`, and calls `start(ex, handler, args...)`.
template <executor Executor, class Start>
initiation<Executor, Start> initiate_with(Executor ex, Start start) {
  return {std::move(ex), std::move(start)};
}

}  // namespace tickwheel::detail
