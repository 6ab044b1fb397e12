#pragma once

#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace tickwheel::detail {

/// A `T`, such as a `shared_ptr` or a `function`, as a field of a public aggregate.
///
/// If an aggregate is a temporary in a statement with `co_await`, GCC 12 builds each field
/// elsewhere, copies its bytes into place, and destroys both. So a field notes where it was built.
/// A copy of its bytes owns nothing, and stands for the original.
template <std::default_initializable T>
class owning_field : public T {
 public:
  owning_field() noexcept : T() {}

  template <class Value>
    requires(!std::same_as<std::remove_cvref_t<Value>, owning_field> &&
             std::convertible_to<Value, T>)
  owning_field(Value&& value)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : T(std::forward<Value>(value)) {}

  // NOLINTNEXTLINE(bugprone-copy-constructor-init): the base is copied, from the original.
  owning_field(const owning_field& other) : T(std::as_const(*other.original_)) {}
  owning_field(owning_field&& other) noexcept : T(std::move(*other.original_)) {}

  // NOLINTNEXTLINE(performance-unnecessary-value-param): it is moved from, through `original_`.
  owning_field& operator=(owning_field other) noexcept {
    become_original();
    T::operator=(std::move(*other.original_));
    return *this;
  }

  ~owning_field() { become_original(); }

 private:
  /// Empties a copy of the bytes, without releasing what they point to.
  void become_original() noexcept {
    T* const self = this;
    if (std::exchange(original_, self) != self) std::construct_at(self);
  }

  T* original_ = this;
};

}  // namespace tickwheel::detail
