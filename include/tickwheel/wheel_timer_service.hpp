#pragma once

#include <tickwheel/clamped_duration.hpp>
#include <tickwheel/detail/asio/asio.hpp>
#include <tickwheel/detail/asio/driver.hpp>
#include <tickwheel/wheel_options.hpp>
#include <tickwheel/wheel_stats.hpp>

#include <chrono>
#include <stdexcept>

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
/// Asio's locking off, all but `advance` are.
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
      : service(context), driver_(context, options) {}

  wheel_timer_service(const wheel_timer_service&) = delete;             ///< Fixed in place.
  wheel_timer_service(wheel_timer_service&&) = delete;                  ///< Fixed in place.
  wheel_timer_service& operator=(const wheel_timer_service&) = delete;  ///< Fixed in place.
  wheel_timer_service& operator=(wheel_timer_service&&) = delete;       ///< Fixed in place.

  /// Destroys the handlers of any waits that are left, without calling them.
  // A service that is made while its context shuts down is never told to.
  ~wheel_timer_service() override { driver_.shut_down(); }

  /// The time that deadlines are compared with, real or virtual.
  [[nodiscard]] std::chrono::steady_clock::time_point now() const noexcept {
    return driver_.core().clock().now();
  }

  /// The options as they were given.
  [[nodiscard]] const wheel_options& options() const noexcept { return driver_.core().options(); }

  /// A snapshot of the counters. With `single_threaded`, one that is taken from another thread may
  /// mix values from different moments.
  [[nodiscard]] wheel_stats stats() const noexcept { return driver_.core().stats(); }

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
