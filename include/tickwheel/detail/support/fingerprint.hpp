#pragma once

#include <cstddef>
#include <cstdint>

namespace tickwheel::detail {

/// A hash of the code in the headers, which `test/tools/fingerprint --write` keeps up to date.
inline constexpr std::uint32_t fingerprint = 0xed3a5616;

/// Does nothing. The library defines it only for the headers and the layout that it was built with,
/// so a program that sees others fails to link, where it would otherwise corrupt memory.
template <std::uint32_t Fingerprint, std::size_t EngineSize>
void library_built_from_these_headers() noexcept;

}  // namespace tickwheel::detail
