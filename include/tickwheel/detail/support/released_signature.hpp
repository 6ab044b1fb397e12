#pragma once

// A member such as `async_wait(token)` learns its caller's line from a last, defaulted parameter.
// But a program may hold a pointer to that member as it was, with the token alone. These overloads
// keep such pointers compiling, whether the token's type is spelt out or follows from the
// pointer's. An ordinary call can deduce the template parameters of neither.
//
// In turn, the member that ordinary calls get begins its template parameters with `int = 0`, so
// that it is never what `async_wait<Token>` names.

#include <tickwheel/detail/support/call_site.hpp>

#include <type_traits>
#include <utility>

#define TICKWHEEL_RELEASED_SIGNATURE(member)                                   \
  template <class Token>                                                       \
  auto member(std::type_identity_t<Token>&& token = Token()) {                 \
    return member(std::forward<Token>(token), tickwheel::detail::call_site()); \
  }                                                                            \
                                                                               \
  template <int = 0, class Token, class Result>                                \
  Result member(Token&& token) {                                               \
    return member(std::forward<Token>(token), tickwheel::detail::call_site()); \
  }
