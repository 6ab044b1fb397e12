#include <tickwheel/detail/support/require.hpp>

#include "concat.hpp"

#include <array>
#include <stdexcept>
#include <utility>

namespace tickwheel::detail {
namespace {

[[noreturn]] void fail(std::string_view field, std::string_view value, std::string_view allowed) {
  throw std::invalid_argument(
      concat("tickwheel: ", field, " is ", value, "; it must be ", allowed));
}

}  // namespace

std::string describe(std::chrono::nanoseconds value) {
  constexpr std::array<std::pair<double, const char*>, 3> units{
      {{1e9, "s"}, {1e6, "ms"}, {1e3, "us"}}};
  const auto count = static_cast<double>(value.count());
  for (const auto& [size, name] : units) {
    if (count >= size || count <= -size) {
      return concat(to_text(count / size, std::chars_format::general, 6), " ", name);
    }
  }
  return concat(value.count(), " ns");
}

void reject(std::string_view field, std::chrono::nanoseconds value, std::string_view allowed) {
  fail(field, describe(value), allowed);
}

void reject(std::string_view field, double value, std::string_view allowed) {
  fail(field, to_text(value), allowed);
}

}  // namespace tickwheel::detail
