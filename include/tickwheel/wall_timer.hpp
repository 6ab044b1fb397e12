#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/wheel_timer.hpp>

#include <chrono>

namespace tickwheel {

/// `asio::system_timer` on a timing wheel, with the promises of `wheel_timer`.
///
/// A wait never completes while the wall clock is before the deadline, even if the clock is stepped
/// back. After a step forward, or a resume, it completes within about a second.
template <detail::io_executor Executor = detail::asio::any_io_executor>
using basic_wall_timer = basic_wheel_timer<Executor, std::chrono::system_clock>;

/// `basic_wall_timer` on any executor.
using wall_timer = basic_wall_timer<>;

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
