#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

/// @file
/// Puts every `asio::steady_timer` of a translation unit on the wheel, those inside Beast and other
/// header-only libraries too.
///
/// Link `tickwheel::replace_steady_timer`, or have the compiler force this header in. It does not
/// compile after Asio, and belongs in every translation unit that shares a timer.

#include <tickwheel/detail/asio/timer_name.hpp>

#include <tickwheel/detail/asio/timer_holders.hpp>

#include <tickwheel/detail/asio/replaced_timer.hpp>
#include <tickwheel/real_timer.hpp>
#include <tickwheel/wheel_timer.hpp>

/// Defined where `asio::steady_timer` is on the wheel.
#define TICKWHEEL_REPLACES_STEADY_TIMER 1

#include <tickwheel/detail/support/pop_macros.hpp>
