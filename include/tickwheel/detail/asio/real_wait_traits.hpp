#pragma once

#include <tickwheel/detail/asio/asio.hpp>

#include TICKWHEEL_ASIO_HEADER(wait_traits.hpp)

#include <chrono>

namespace tickwheel::detail {

/// Asio's own traits under another name, which `replace_steady_timer.hpp` leaves alone.
struct real_wait_traits : asio::wait_traits<std::chrono::steady_clock> {};

}  // namespace tickwheel::detail
