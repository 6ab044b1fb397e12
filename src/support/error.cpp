#include <tickwheel/error.hpp>

#include <string>

namespace tickwheel {
namespace {

class category final : public detail::sys::error_category {
 public:
#if !defined(TICKWHEEL_STANDALONE_ASIO)
  // With an id, copies in several shared libraries compare equal. The standard's class has none.
  constexpr category() noexcept : detail::sys::error_category(0x9b1f'6c52'e7a4'30d8) {}
#endif

  [[nodiscard]] const char* name() const noexcept override { return "tickwheel"; }

  [[nodiscard]] std::string message(int value) const override {
    switch (value) {
      case static_cast<int>(error::timeout):
        return "the time limit passed before the operation finished";
      case static_cast<int>(error::idle):
        return "the stream made no progress within its idle limit";
      case static_cast<int>(error::too_many_timers):
        return "too many timers are pending; cancel some, or raise wheel_options::max_pending";
      case static_cast<int>(error::stopped):
        return "the scheduler or queue was stopped and takes no more work";
      case static_cast<int>(error::too_slow):
        return "the peer fell below the stream's minimum data rate";
      default:
        return "unknown tickwheel error " + std::to_string(value);
    }
  }

  [[nodiscard]] detail::sys::error_condition default_error_condition(
      int value) const noexcept override {
    if (value == static_cast<int>(error::timeout) || value == static_cast<int>(error::idle) ||
        value == static_cast<int>(error::too_slow)) {
      return detail::sys::errc::timed_out;
    }
    return {value, *this};
  }
};

}  // namespace

const detail::sys::error_category& error_category() noexcept {
  static const category instance;
  return instance;
}

}  // namespace tickwheel
