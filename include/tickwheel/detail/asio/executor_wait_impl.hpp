#pragma once

#include <tickwheel/detail/asio/executor_wait.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

void executor_wait::send() noexcept {
  if (!waits_there_) return driver::of(*core).queue().add_to_batch(*this);
  there_->timer.cancel();
}

bool executor_wait::may_run_here() const {
  asio::execution_context* const theirs = their_context();
  if (theirs == nullptr) return true;
  const run_queue queue(*theirs);
  return queue.running_here() && !queue.stopped();
}

bool executor_wait::wait_there(time_point when, const held_lock& held) noexcept {
  // The context is shutting down, unless `async_wait` itself has failed.
  const auto drop = [](executor_wait* wait) {
    if (wait->waits_there_) wait->core->lost(*wait, false);
  };
  try {
    asio::execution_context* const theirs = their_context();
    if (theirs == nullptr) return false;
    if (!there_) there_ = std::make_unique<their_timer>(*theirs);
    if (!there_->core) there_->core = core->share(held);
    there_->timer.expires_at(when);
    there_->timer.async_wait([wait = std::unique_ptr<executor_wait, decltype(drop)>(this)](
                                 error_code /*ec*/) mutable { wait.release()->dispatch(); });
  } catch (const std::exception&) {
    return false;
  }
  return waits_there_ = true;
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
