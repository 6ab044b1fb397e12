#pragma once

#include <chrono>
#include <sstream>
#include <string>
#include <string_view>

namespace example {

/// `text` with its control characters escaped, so that it can neither forge a line nor steer a
/// terminal.
std::string printable(std::string_view text);

/// In the largest unit that it fills: "250ms", "1.5s".
std::string describe(std::chrono::nanoseconds value);

/// Writes one `printable` line to standard output, and flushes. Safe from any thread.
void print_line(std::string_view text);

template <class... Parts>
std::string join(const Parts&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <class... Parts>
void say(const Parts&... parts) {
  print_line(join(parts...));
}

}  // namespace example
