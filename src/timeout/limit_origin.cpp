#include <tickwheel/detail/timeout/limit_origin.hpp>

#include <tickwheel/detail/support/located.hpp>
#include <tickwheel/detail/support/require.hpp>

#include <string>

namespace tickwheel::detail {

void limit_origin::blame(error_code& result, error_code why) const noexcept {
  result = located(why, site);
}

void limit_origin::blame(std::exception_ptr& result, error_code why) const {
  std::string text =
      length > duration::zero() ? "limit of " + describe(length) : "limit with no time left";
  text.append(", set at ").append(site.file()).append(":").append(std::to_string(site.line()));
  result = std::make_exception_ptr(system_error(located(why, site), text));
}

}  // namespace tickwheel::detail
