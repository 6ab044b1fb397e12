#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/driver.hpp>
#include <tickwheel/time_hold.hpp>
#include <tickwheel/virtual_clock.hpp>
#include <tickwheel/wheel_options.hpp>
#include <tickwheel/wheel_stats.hpp>

#include <chrono>
#include <stdexcept>
#include <string>

namespace tickwheel {

namespace detail {
struct service_access;
}

/// The timing wheel of one `io_context` or `thread_pool`.
///
/// The first timer makes one with default options. For others, make it before any timer:
/// `asio::make_service<wheel_timer_service>(io, options)`.
///
/// Thread safety: every member is safe from any thread. With `wheel_options::single_threaded` or
/// Asio's locking off, all but `advance`, `step_wall_clock` and `describe_pending` are.
class BOOST_SYMBOL_VISIBLE wheel_timer_service final
    : public detail::asio::execution_context::service {
 public:
  /// Makes shared libraries with hidden symbols agree on one service.
  using key_type = wheel_timer_service;

  /// Identifies the service to `asio::use_service`.
  static inline detail::asio::execution_context::id id;

  /// For `asio::make_service` and `asio::use_service` to call.
  ///
  /// Throws `std::invalid_argument`, naming the field, for options out of range.
  explicit wheel_timer_service(detail::asio::execution_context& context,
                               const wheel_options& options = {})
      : service(context), driver_(context, options) {
    driver_.core().join_virtual_clock();
  }

  wheel_timer_service(const wheel_timer_service&) = delete;             ///< Fixed in place.
  wheel_timer_service(wheel_timer_service&&) = delete;                  ///< Fixed in place.
  wheel_timer_service& operator=(const wheel_timer_service&) = delete;  ///< Fixed in place.
  wheel_timer_service& operator=(wheel_timer_service&&) = delete;       ///< Fixed in place.

  /// Destroys the handlers of any waits that are left, without calling them.
  ~wheel_timer_service() override = default;

  /// The time that deadlines are compared with, real or virtual.
  [[nodiscard]] std::chrono::steady_clock::time_point now() const noexcept {
    return driver_.core().clock().now();
  }

  /// The wall-clock time, real or virtual.
  [[nodiscard]] std::chrono::system_clock::time_point wall_now() const noexcept {
    return std::chrono::floor<std::chrono::system_clock::duration>(driver_.core().wall().now());
  }

  /// The options as they were given, with `virtual_time` set if `clock` is.
  [[nodiscard]] const wheel_options& options() const noexcept { return driver_.core().options(); }

  /// A snapshot of the counters. With `single_threaded`, one that is taken from another thread may
  /// mix values from different moments.
  [[nodiscard]] wheel_stats stats() const noexcept { return driver_.core().stats(); }

  /// What is pending, for a person to read: a row for each kind of tool and origin, with its count
  /// and its nearest and farthest deadline. The 20 largest are listed, largest first. Origins need
  /// `wheel_options::track_origins`.
  ///
  /// It visits every pending wait, but lets other threads go on meanwhile. So with very many, call
  /// it from a thread that does not run the context.
  [[nodiscard]] std::string describe_pending() const { return driver_.core().describe_pending(); }

  /// Keeps `run_virtual` from moving the clock until the result is destroyed, for work that leaves
  /// the context and comes back. On the real clock it does nothing.
  time_hold hold_time(detail::call_site where = detail::call_site::current()) const noexcept {
    return {driver_.core().holds(), where};
  }

  /// Steps the virtual wall clock either way, and leaves `now()` alone. The next `poll()` or
  /// `run()` delivers what became due.
  ///
  /// Throws `std::logic_error` on the real clock.
  void step_wall_clock(clamped_duration step) { driver_.core().step_wall_clock(step); }

  /// Moves virtual time forward. The next `poll()` or `run()` delivers what became due.
  ///
  /// Throws `std::logic_error` on the real clock, and `std::invalid_argument` if `step` is
  /// negative.
  void advance(clamped_duration step) {
    if (step < clamped_duration()) {
      throw std::invalid_argument("tickwheel: advance() got a negative step; time cannot go back");
    }
    driver_.core().advance(step);
  }

 private:
  friend struct detail::service_access;

  void shutdown() override { driver_.shut_down(); }

  void notify_fork(detail::asio::execution_context::fork_event event) override {
    if (event == detail::asio::execution_context::fork_child) driver_.note_fork_child();
  }

  detail::driver driver_;
};

namespace detail {

struct service_access {
  static driver& of(wheel_timer_service& service) noexcept { return service.driver_; }
};

/// The driver of the executor's context, made on first use.
template <io_executor Executor>
driver& driver_of(const Executor& ex) {
  asio::execution_context& context = context_of(ex);
  driver* found = driver_cache::of(context).find(context);
  if (found == nullptr) [[unlikely]] {
    found = &service_access::of(asio::use_service<wheel_timer_service>(context));
    found->enter_cache();
  }
  return *found;
}

}  // namespace detail
}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
