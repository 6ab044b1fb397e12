#pragma once

#include <tickwheel/detail/support/asio_choice.hpp>
#include <tickwheel/detail/support/call_site.hpp>
#include <tickwheel/detail/support/time.hpp>

#include <exception>
#include <string_view>

namespace tickwheel::detail {

/// Who set a limit, and how much time it gave its operation.
struct limit_origin {
  /// Makes `result` a failure with the code `why`, which names this limit as far as its type can.
  void blame(error_code& result, error_code why) const noexcept;
  void blame(std::exception_ptr& result, error_code why) const;

  duration length;
  call_site site;
};

/// If `blame` made `result`, adds `remark` to what it says. Any other exception is left as it is.
void add_remark(std::exception_ptr& result, std::string_view remark);

}  // namespace tickwheel::detail
