#pragma once

// What `asio::steady_timer` is under replace_steady_timer.hpp.

#include <tickwheel/wheel_timer.hpp>

#include TICKWHEEL_ASIO_HEADER(steady_timer.hpp)

#include <chrono>
#include <concepts>
#include <utility>

namespace tickwheel::detail {

struct timer_access {
  template <class Executor>
  static auto& of(basic_wheel_timer<Executor>& timer) noexcept {
    return timer.timer_;
  }
};

}  // namespace tickwheel::detail

template <class Executor>
class TICKWHEEL_ASIO_NAMESPACE::basic_waitable_timer<
    std::chrono::steady_clock, tickwheel::detail::asio::wait_traits<std::chrono::steady_clock>,
    Executor> : public tickwheel::basic_wheel_timer<Executor> {
 public:
  template <class OtherExecutor>
  struct rebind_executor {
    using other = basic_waitable_timer<std::chrono::steady_clock,
                                       wait_traits<std::chrono::steady_clock>, OtherExecutor>;
  };

  using tickwheel::basic_wheel_timer<Executor>::basic_wheel_timer;

  /// A template, so that `timer = {executor, delay}` can only mean the implicit move assignment.
  template <std::convertible_to<Executor> OtherExecutor>
  basic_waitable_timer& operator=(tickwheel::basic_wheel_timer<OtherExecutor>&& other) {
    tickwheel::basic_wheel_timer<Executor>::operator=(std::move(other));
    return *this;
  }

  /// Its waits count towards `max_pending`, but are never refused.
  template <completion_token_for<void(tickwheel::detail::error_code)> Token =
                default_completion_token_t<Executor>>
  auto async_wait(Token&& token = default_completion_token_t<Executor>(),
                  tickwheel::detail::call_site where = tickwheel::detail::call_site::current()) {
    return tickwheel::detail::timer_access::of(*this).template async_wait<Token>(
        token, {tickwheel::detail::tool::steady_timer, where});
  }
};
