#pragma once

#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/wheel_timer_service.hpp>

namespace tickwheel::detail {

/// The wheel that keeps a limit.
struct limit_home {
  engine& core;

  /// It is known to be that of the operation's context, so the alarm hears of that one's shutdown.
  bool is_operations_own;
};

/// For a call that names no wheel. A limit is set where its operation starts, and withdrawn where
/// the handler runs. If those are one context, as for a coroutine, it stays on that one's wheel,
/// so that no thread uses another's. Otherwise it goes on the operation's.
template <class Handler, io_executor IoExecutor>
limit_home home_of_limit([[maybe_unused]] const Handler& handler, const IoExecutor& io) {
  driver& operations = driver_of(io);
  if constexpr (has_serial_executor<Handler> &&
                io_executor<handler_executor_t<Handler, IoExecutor>>) {
    if (!operations.queue().running_here()) [[unlikely]] {
      const auto& own = handler_executor(handler, io);
      if (run_queue(context_of(own)).running_here()) return {driver_of(own).core(), false};
    }
  }
  return {operations.core(), true};
}

}  // namespace tickwheel::detail
