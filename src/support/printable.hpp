#pragma once

#include <string>
#include <string_view>

namespace tickwheel::detail {

/// Keeps a user's text on its one line of a log or a report.
inline std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x20 || byte == 0x7f) {
      out += {'\\', 'x', hex[byte / 16], hex[byte % 16]};
    } else {
      out += c;
    }
  }
  return out;
}

}  // namespace tickwheel::detail
