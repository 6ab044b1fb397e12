#pragma once

// The initiations of `async_sleep` and `async_sleep_until`. `When` is a duration, or a time on
// either clock.

#include <tickwheel/detail/asio/handler_executor.hpp>
#include <tickwheel/detail/asio/wait_handler.hpp>

namespace tickwheel::detail {

template <io_executor Executor>
struct initiate_sleep {
  using executor_type = Executor;

  [[nodiscard]] const Executor& get_executor() const noexcept { return executor; }

  template <class Handler, class When>
  void operator()(Handler&& handler, When when) const {
    const executor_ref<Executor, const Executor&> io(executor);
    const origin source{tool::sleep, site};
    if constexpr (std::same_as<When, wall_time>) {
      start_wait(io, until_wall_time{when, &io.core().wall(), source},
                 std::forward<Handler>(handler));
    } else {
      const time_point expiry = due_time(when, io.core().clock().now());
      start_wait(io, until{expiry, source}, std::forward<Handler>(handler));
    }
  }

  Executor executor;
  call_site site;
};

struct initiate_sleep_here {
  template <class Handler, class When>
  void operator()(Handler&& handler, When when) const {
    using executor_type = asio::associated_executor_t<std::decay_t<Handler>, asio::system_executor>;
    static_assert(has_own_executor<std::decay_t<Handler>> && io_executor<executor_type>,
                  "this token has no executor; call async_sleep(executor, delay, token)");
    initiate_sleep<executor_type>{handler_executor(handler, asio::system_executor()), site}(
        std::forward<Handler>(handler), when);
  }

  call_site site;
};

}  // namespace tickwheel::detail
