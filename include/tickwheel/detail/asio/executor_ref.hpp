#pragma once

#include <tickwheel/wheel_timer_service.hpp>

#include <bit>
#include <cstdint>

namespace tickwheel::detail {

/// How a timer holds its executor and finds its service. Copying does not allocate. `Stored` is a
/// reference if the caller keeps the executor.
template <io_executor Executor, class Stored = Executor>
class executor_ref {
 public:
  explicit executor_ref(const Executor& ex) : core_(&driver_of(ex).core()), executor_(ex) {}

  [[nodiscard]] const Executor& get() const noexcept { return executor_; }
  operator const Executor&() const noexcept { return get(); }
  [[nodiscard]] engine& core() const noexcept { return *core_; }

  /// Whether the executor `runs_anywhere_on` its context, or `runs_directly_on` it.
  [[nodiscard]] bool is_plain() const noexcept { return runs_anywhere_on(context(), executor_); }
  [[nodiscard]] bool is_direct() const noexcept { return runs_directly_on(context(), executor_); }

 private:
  [[nodiscard]] const asio::execution_context& context() const noexcept {
    return driver::of(*core_).context();
  }

  engine* core_;
  Stored executor_;
};

/// An `any_io_executor` would double a timer's size. So timers on the context's own executor share
/// the service's copy, and the others point at a counted one.
template <>
class executor_ref<asio::any_io_executor> {
 public:
  explicit executor_ref(const asio::any_io_executor& ex) {
    binding_cache& bindings = driver_of(ex).bindings();
    if (const binding* const own = bindings.find_own(ex)) {
      bits_ = std::bit_cast<std::uintptr_t>(own);
    } else {
      bits_ = std::bit_cast<std::uintptr_t>(static_cast<binding*>(bindings.bind(ex))) | is_counted;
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
    if (is_plain() || !box().drop_reference()) return;
    if (box().cached()) driver::of(core()).bindings().forget(box());
    delete &box();
  }

  [[nodiscard]] const asio::any_io_executor& get() const noexcept { return target().executor; }
  operator const asio::any_io_executor&() const noexcept { return get(); }
  [[nodiscard]] engine& core() const noexcept { return *target().core; }
  [[nodiscard]] bool is_plain() const noexcept { return (bits_ & is_counted) == 0; }
  [[nodiscard]] bool is_direct() const noexcept { return is_plain() || box().direct; }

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
