#pragma once

#include <bit>
#include <cstdint>

namespace tickwheel::detail {

/// The file and line of a user's call. A function gets its caller's from a last parameter,
/// `call_site where = call_site::current()`.
///
/// It is one word: the line, above the 48 bits of the file name's address. `std::source_location`
/// would do, but not every supported compiler has it, and the layout has to be the same in the
/// library and in a program that another compiler built.
class call_site {
 public:
  /// An unknown place.
  constexpr call_site() noexcept = default;

  /// Leaves out what does not fit: a line past 65,535, or all of it if the address is too wide.
  [[nodiscard]] static call_site current(const char* file = __builtin_FILE(),
                                         std::int64_t line = __builtin_LINE()) noexcept {
    const std::uint64_t address = std::bit_cast<std::uintptr_t>(file);
    if (address > address_mask) return {};
    const auto number = static_cast<std::uint64_t>(line <= last_line ? line : 0);
    return call_site(address | (number << address_bits));
  }

  [[nodiscard]] bool known() const noexcept { return bits_ != 0; }

  /// Empty if unknown. It is a literal of the caller's, and lasts as long as the caller's module.
  [[nodiscard]] const char* file() const noexcept {
    const auto address = static_cast<std::uintptr_t>(bits_ & address_mask);
    return known() ? std::bit_cast<const char*>(address) : "";
  }

  /// Zero if unknown.
  [[nodiscard]] std::uint32_t line() const noexcept {
    return static_cast<std::uint32_t>(bits_ >> address_bits);
  }

  /// By address, so one line of a header may differ from itself in another translation unit.
  friend bool operator==(call_site, call_site) = default;

 private:
  static constexpr unsigned address_bits = 48;
  static constexpr std::uint64_t address_mask = (std::uint64_t{1} << address_bits) - 1;
  static constexpr std::int64_t last_line = 65'535;

  explicit call_site(std::uint64_t bits) noexcept : bits_(bits) {}

  std::uint64_t bits_ = 0;
};

}  // namespace tickwheel::detail
