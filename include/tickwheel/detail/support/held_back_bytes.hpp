#pragma once

#include <cstddef>
#include <optional>

#if defined(__linux__)
#include <linux/sockios.h>
#include <sys/ioctl.h>
#endif

namespace tickwheel::detail::platform {

/// The part of a TCP socket's `unsent_bytes` that has not even been transmitted, because the peer
/// or the path has no room for it. Nothing for any other socket, or where the system does not tell.
template <class Socket>
std::optional<std::size_t> held_back_bytes([[maybe_unused]] Socket socket) noexcept {
#if defined(__linux__)
  if (int bytes = 0; ioctl(socket, SIOCOUTQNSD, &bytes) == 0)
    return static_cast<std::size_t>(bytes);
#endif
  return std::nullopt;
}

}  // namespace tickwheel::detail::platform
