#include <tickwheel/detail/timeout/limit_origin.hpp>

#include <tickwheel/detail/support/located.hpp>
#include <tickwheel/detail/support/require.hpp>

#include <string>

namespace tickwheel::detail {
namespace {

std::string text_of(const limit_origin& limit, std::string_view remark) {
  std::string text = limit.length > duration::zero() ? "limit of " + describe(limit.length)
                                                     : "limit with no time left";
  text.append(", set at ")
      .append(limit.site.file())
      .append(":")
      .append(std::to_string(limit.site.line()));
  if (!remark.empty()) text.append(", ").append(remark);
  return text;
}

struct limit_error : system_error {
  limit_error(error_code why, const limit_origin& limit, std::string_view remark = {})
      : system_error(why, text_of(limit, remark)), origin(limit) {}

  limit_origin origin;
};

}  // namespace

void limit_origin::blame(error_code& result, error_code why) const noexcept {
  result = located(why, site);
}

void limit_origin::blame(std::exception_ptr& result, error_code why) const {
  result = std::make_exception_ptr(limit_error(located(why, site), *this));
}

void add_remark(std::exception_ptr& result, std::string_view remark) {
  if (!result || remark.empty()) return;
  try {
    std::rethrow_exception(result);
  } catch (const limit_error& ours) {
    result = std::make_exception_ptr(limit_error(ours.code(), ours.origin, remark));
  } catch (...) {  // NOLINT(bugprone-empty-catch): it is still in `result`.
  }
}

}  // namespace tickwheel::detail
