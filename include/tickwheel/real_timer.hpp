#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/asio/real_wait_traits.hpp>

#include TICKWHEEL_ASIO_HEADER(steady_timer.hpp)

#include <chrono>

namespace tickwheel {

/// Asio's own steady timer, even where `replace_steady_timer.hpp` has put `asio::steady_timer` on
/// the wheel. It does not round up to a tick, and does not follow virtual time.
template <class Executor = detail::asio::any_io_executor>
using basic_real_timer = detail::asio::basic_waitable_timer<std::chrono::steady_clock,
                                                            detail::real_wait_traits, Executor>;

/// `basic_real_timer` on any executor.
using real_timer = basic_real_timer<>;

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
