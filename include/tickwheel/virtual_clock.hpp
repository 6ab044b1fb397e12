#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/core/time_holds.hpp>
#include <tickwheel/detail/support/heap_array.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <atomic>
#include <chrono>
#include <mutex>
#include <span>

namespace tickwheel {

namespace detail {
class engine;
class virtual_run;
}  // namespace detail

/// One virtual time for several contexts. Give it to each as `wheel_options::clock`.
///
/// They then share `now`, the wall clock and every `time_hold`. `advance` and `step_wall_clock` on
/// one of their services act on all, and `run_virtual` on one runs them all.
///
/// Thread safety: safe from any thread.
class virtual_clock {
 public:
  /// Starts at the real time, with the wall clock on a whole second.
  virtual_clock() noexcept;

  /// The time, as each of its services tells it.
  [[nodiscard]] std::chrono::steady_clock::time_point now() const noexcept { return now_; }

 private:
  friend class detail::engine;
  friend class detail::virtual_run;

  std::atomic<detail::time_point> now_;
  detail::time_holds holds_;

  std::mutex mutex_;  // Guards the rest, and changes of `now_`. Taken before any engine's lock.
  detail::duration wall_shift_;
  detail::heap_array<detail::engine*> storage_;
  std::span<detail::engine*> engines_;  // In `storage_`, in the order that they were made.
};

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
