#include <tickwheel/detail/wheel/occupancy.hpp>

#include <algorithm>
#include <bit>

namespace tickwheel::detail {

std::size_t occupancy::find(std::size_t from, std::size_t to) const noexcept {
  const auto lowest = [](std::uint64_t bits) {
    return static_cast<std::size_t>(std::countr_zero(bits));
  };
  if (const std::uint64_t rest = words_[from / 64] >> (from % 64); rest != 0) {
    return std::min(from + lowest(rest), to);
  }
  for (std::size_t word = (from / 64) + 1; word * 64 < to; word = (word | 63U) + 1) {
    if (const std::uint64_t rest = summary_[word / 64] >> (word % 64); rest != 0) {
      word += lowest(rest);
      return std::min((word * 64) + lowest(words_[word]), to);
    }
  }
  return to;
}

}  // namespace tickwheel::detail
