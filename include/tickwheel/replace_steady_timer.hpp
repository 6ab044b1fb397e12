#pragma once

/// @file
/// Puts every `asio::steady_timer` of a translation unit on the wheel, those inside Beast and other
/// header-only libraries too.
///
/// It must come before Asio, and be in every translation unit that shares one. So do
/// not include it: link `tickwheel::replace_steady_timer`, or have the compiler force it in.

#if defined(BOOST_ASIO_BASIC_WAITABLE_TIMER_FWD_DECL)
#error \
    "tickwheel/replace_steady_timer.hpp must come before Asio; link its CMake target, or force it in"
#endif

/// Gives the template another name for the linker. Its members then cannot be confused with those
/// in a translation unit that keeps Asio's timer, and passing a timer between the two fails to
/// link.
#define basic_waitable_timer basic_waitable_timer_on_tickwheel

#include <tickwheel/real_timer.hpp>
#include <tickwheel/wheel_timer.hpp>

#include TICKWHEEL_ASIO_HEADER(basic_waitable_timer.hpp)

#include <chrono>

/// Defined where `asio::steady_timer` is on the wheel.
#define TICKWHEEL_REPLACES_STEADY_TIMER 1

/// @cond

template <class Executor>
class TICKWHEEL_ASIO_NAMESPACE::basic_waitable_timer<
    std::chrono::steady_clock, tickwheel::detail::asio::wait_traits<std::chrono::steady_clock>,
    Executor> : public tickwheel::basic_wheel_timer<Executor> {
  using base = tickwheel::basic_wheel_timer<Executor>;

 public:
  template <class OtherExecutor>
  struct rebind_executor {
    using other =
        basic_waitable_timer<typename base::clock_type, typename base::traits_type, OtherExecutor>;
  };

  using base::base;
  using base::operator=;
};

/// @endcond
