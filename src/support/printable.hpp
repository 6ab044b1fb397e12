#pragma once

#include "format.hpp"

#include <string>
#include <string_view>

namespace tickwheel::detail {

/// Keeps a user's text on its one line of a log or a report.
inline std::string printable(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    out += byte < 0x20 || byte == 0x7f ? fmt_lib::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return out;
}

}  // namespace tickwheel::detail
