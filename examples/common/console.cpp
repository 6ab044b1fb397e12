#include "console.hpp"

#include <array>
#include <iomanip>
#include <iostream>
#include <mutex>
#include <utility>

namespace example {

using namespace std::chrono_literals;

std::string printable(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string out;
  const auto byte_at = [&](std::size_t i) -> unsigned {
    return i < text.size() ? static_cast<unsigned char>(text[i]) : 0U;
  };
  const auto escape = [&](unsigned byte) { out += {'\\', 'x', hex[byte / 16], hex[byte % 16]}; };
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (byte_at(i) < 0x20 || byte_at(i) == 0x7f) {
      escape(byte_at(i));
    } else if (byte_at(i) == 0xc2 && byte_at(i + 1) >= 0x80 && byte_at(i + 1) < 0xa0) {
      // U+0080 to U+009F are controls too. The rest of UTF-8 passes.
      escape(byte_at(i));
      escape(byte_at(++i));
    } else {
      out += text[i];
    }
  }
  return out;
}

std::string describe(std::chrono::nanoseconds value) {
  using unit = std::pair<std::chrono::duration<double>, std::string_view>;
  constexpr std::array<unit, 6> units{
      {{24h, "d"}, {1h, "h"}, {1min, "m"}, {1s, "s"}, {1ms, "ms"}, {1us, "us"}}};
  for (const auto& [length, name] : units) {
    if (abs(value) >= length) return join(std::setprecision(4), value / length, name);
  }
  return join(value.count(), "ns");
}

void print_line(std::string_view text) {
  static std::mutex mutex;
  const std::lock_guard held(mutex);
  std::cout << printable(text) << '\n' << std::flush;
}

}  // namespace example
