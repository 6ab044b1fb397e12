#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

#include <tickwheel/detail/limit/abandoning_token.hpp>

#include TICKWHEEL_ASIO_HEADER(deferred.hpp)

namespace tickwheel {

/// A completion token for an operation that cannot be cancelled, such as name resolution or
/// blocking work on a pool. A cancellation completes the handler at once. The operation goes on,
/// and its result is destroyed when it comes.
///
/// Lifetime: the operation has to own all that it uses, since it may outlast its handler.
///
/// Handler signature: the operation's, which starts with an `error_code` or an `exception_ptr`.
/// After a cancellation that is `operation_aborted`, and the other results are empty.
///
/// Executor: that of `token`, else the operation's. The operation's own steps run on its own.
/// Cancellation: terminal, partial and total all abandon the operation. None is passed on to it.
template <class Token = detail::asio::deferred_t>
[[nodiscard]] auto abandon_on_cancel(Token&& token = Token()) {
  return detail::abandoning(std::forward<Token>(token));
}

}  // namespace tickwheel

#include <tickwheel/detail/support/pop_macros.hpp>
