#include <tickwheel/detail/support/located.hpp>

#include <boost/assert/source_location.hpp>

#include <array>
#include <atomic>
#include <concepts>
#include <memory>
#include <new>
#include <string>

namespace tickwheel::detail {
namespace {

/// An error code only points at its location, and may be kept for ever. So there is one of these
/// for each line that has had an error, and none is freed.
struct known_site {
  explicit known_site(call_site site)
      : file(site.file()), location(file.c_str(), site.line(), "") {}

  std::string file;  // A copy, since the caller's module may be unloaded.
  boost::source_location location;
  const known_site* next = nullptr;
};

/// Takes no lock, so that it is safe after `fork`. Threads that race may each add the same site.
[[maybe_unused]] const boost::source_location& location_of(call_site site) {
  static std::array<std::atomic<const known_site*>, 256> by_line{};
  std::atomic<const known_site*>& head = by_line[site.line() % by_line.size()];
  for (const known_site* each = head.load(); each != nullptr; each = each->next) {
    if (each->location.line() == site.line() && each->file == site.file()) return each->location;
  }
  auto added = std::make_unique<known_site>(site);
  while (!head.compare_exchange_weak(added->next, added.get())) {
  }
  return added.release()->location;
}

template <class Code>
Code with_location(const Code& ec, [[maybe_unused]] call_site site) {
  if constexpr (std::constructible_from<Code, Code, const boost::source_location*>) {
    return Code(ec, &location_of(site));
  } else {
    return ec;
  }
}

}  // namespace

error_code located(error_code ec, call_site site) noexcept {
  try {
    return site.known() ? with_location(ec, site) : ec;
  } catch (const std::bad_alloc&) {
    return ec;
  }
}

}  // namespace tickwheel::detail
