#pragma once

#include <tickwheel/wheel_timer_service.hpp>

#include <bit>
#include <cstdint>

namespace tickwheel::detail {

/// An executor that the caller keeps, and its service.
template <io_executor Executor>
class executor_view {
 public:
  explicit executor_view(const Executor& ex) : home_(driver_of(ex)), executor_(ex) {}

  [[nodiscard]] const Executor& get() const noexcept { return executor_; }
  [[nodiscard]] driver& home() const noexcept { return home_; }
  [[nodiscard]] engine& core() const noexcept { return home_.core(); }
  [[nodiscard]] bool is_plain() const noexcept { return home_.context().is_plain(executor_); }

 private:
  driver& home_;
  const Executor& executor_;
};

/// How a timer holds its executor and finds its service. Copying does not allocate.
template <io_executor Executor>
class executor_ref {
 public:
  explicit executor_ref(const Executor& ex) : home_(&driver_of(ex)), executor_(ex) {}

  [[nodiscard]] const Executor& get() const noexcept { return executor_; }
  [[nodiscard]] driver& home() const noexcept { return *home_; }
  [[nodiscard]] engine& core() const noexcept { return home_->core(); }
  [[nodiscard]] bool is_plain() const noexcept { return home_->context().is_plain(executor_); }

 private:
  driver* home_;
  Executor executor_;
};

/// An `any_io_executor` would double a timer's size. So timers on the context's own executor share
/// the service's copy, and the others point at a counted one.
template <>
class executor_ref<asio::any_io_executor> {
 public:
  explicit executor_ref(const asio::any_io_executor& ex) {
    driver& home = driver_of(ex);
    if (home.context().is_plain(ex)) {
      bits_ = std::bit_cast<std::uintptr_t>(&home.plain_binding(ex));
    } else {
      bits_ = std::bit_cast<std::uintptr_t>(static_cast<binding*>(home.bind(ex))) | is_counted;
    }
  }

  executor_ref(const executor_ref& other) noexcept : bits_(other.bits_) {
    if (!is_plain()) box().add_reference();
  }

  executor_ref& operator=(executor_ref other) noexcept {
    std::swap(bits_, other.bits_);
    return *this;
  }

  ~executor_ref() {
    if (!is_plain()) box().release();
  }

  [[nodiscard]] const asio::any_io_executor& get() const noexcept { return *target().executor; }
  [[nodiscard]] driver& home() const noexcept { return *target().home; }
  [[nodiscard]] engine& core() const noexcept { return *target().core; }
  [[nodiscard]] bool is_plain() const noexcept { return (bits_ & is_counted) == 0; }

 private:
  static constexpr std::uintptr_t is_counted = 1;

  [[nodiscard]] binding& target() const noexcept {
    return *std::bit_cast<binding*>(bits_ & ~is_counted);
  }
  [[nodiscard]] counted_binding& box() const noexcept {
    return static_cast<counted_binding&>(target());
  }

  std::uintptr_t bits_ = 0;
};

}  // namespace tickwheel::detail
