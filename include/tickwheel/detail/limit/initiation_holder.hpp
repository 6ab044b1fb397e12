#pragma once

#include <tickwheel/detail/asio/asio.hpp>

namespace tickwheel::detail {

template <class T>
concept names_executor = requires(const T& initiation) {
  typename T::executor_type;
  { initiation.get_executor() } -> std::convertible_to<typename T::executor_type>;
} && io_executor<typename T::executor_type>;

/// Keeps an initiation's executor visible to the adapters further out.
template <class Initiation>
struct initiation_holder {
  Initiation inner;
};

template <names_executor Initiation>
struct initiation_holder<Initiation> {
  using executor_type = typename Initiation::executor_type;
  [[nodiscard]] decltype(auto) get_executor() const noexcept { return inner.get_executor(); }

  Initiation inner;
};

}  // namespace tickwheel::detail
