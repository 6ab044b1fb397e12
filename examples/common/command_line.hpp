#pragma once

#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <functional>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace example {

/// A mistake on the command line.
struct usage_error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Reads "30s", "30 S", "1.5m", "2 minutes" or "1h 30m". Throws `usage_error` unless the result is
/// above zero and at most ten years.
std::chrono::nanoseconds parse_duration(std::string_view text);

/// Throws `usage_error` unless `text` is a whole number from `least` to `most`.
std::uint64_t parse_number(std::string_view text, std::uint64_t least, std::uint64_t most);

struct option {
  std::string name;
  std::string placeholder;
  std::string help;
  std::string default_value;
  std::function<void(std::string_view)> set;
};

/// The option writes to `value`, whose present content is the default.
option duration_option(std::string name, std::chrono::nanoseconds& value, std::string help);

template <std::unsigned_integral T>
option number_option(std::string name, T& value, std::string help, std::type_identity_t<T> least,
                     std::type_identity_t<T> most = std::numeric_limits<T>::max()) {
  return {std::move(name), "N", std::move(help), std::to_string(value),
          [&value, least, most](std::string_view text) {
            value = static_cast<T>(parse_number(text, least, most));
          }};
}

/// Takes `--name value` and `--name=value`. Returns false if it printed the help instead.
bool parse_command_line(int argc, char** argv, std::string_view summary,
                        const std::vector<option>& options);

/// Prints `error` to standard error, and returns the exit status: 2 for a `usage_error`, else 1.
int report(const std::exception& error);

}  // namespace example
