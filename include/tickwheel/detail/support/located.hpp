#pragma once

#include <tickwheel/detail/support/asio_choice.hpp>
#include <tickwheel/detail/support/call_site.hpp>

namespace tickwheel::detail {

/// `ec`, with `site` as its `location()` if its type has one. It compares as it did.
[[nodiscard]] error_code located(error_code ec, call_site site) noexcept;

}  // namespace tickwheel::detail
