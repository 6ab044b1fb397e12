#pragma once

// A program may use both Asios, but the library serves one. Giving it a context or an executor of
// the other is an error that says so, where the compiler would only list overloads.

#include <tickwheel/detail/support/asio_choice.hpp>

#include TICKWHEEL_ASIO_HEADER(execution_context.hpp)

#include <type_traits>

namespace tickwheel::detail {

/// The other Asio cannot be named here, so its contexts are known by their shape.
template <class T>
concept context_of_other_asio = requires {
  typename T::fork_event;
  typename T::service;
} && !std::is_base_of_v<asio::execution_context, T>;

template <class T>
concept from_other_asio = context_of_other_asio<T> || requires(const T& ex) {
  requires context_of_other_asio<std::remove_cvref_t<decltype(ex.context())>>;
};

template <class T>
constexpr bool refuse_other_asio() {
#if defined(TICKWHEEL_STANDALONE_ASIO)
  static_assert(!from_other_asio<T>,
                "this is Boost.Asio's, and tickwheel was built for standalone Asio; build it with "
                "TICKWHEEL_STANDALONE_ASIO=OFF");
#else
  static_assert(!from_other_asio<T>,
                "this is standalone Asio's, and tickwheel was built for Boost.Asio; build it with "
                "TICKWHEEL_STANDALONE_ASIO=ON");
#endif
  return true;
}

/// For a constraint. It is true, or else does not compile.
template <class T>
concept not_from_other_asio =
    !from_other_asio<std::remove_cvref_t<T>> || refuse_other_asio<std::remove_cvref_t<T>>();

}  // namespace tickwheel::detail
