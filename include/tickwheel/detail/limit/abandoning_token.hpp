#pragma once

#include <tickwheel/detail/limit/initiation_holder.hpp>
#include <tickwheel/detail/limit/post_result.hpp>
#include <tickwheel/detail/limit/results.hpp>
#include <tickwheel/detail/limit/serial_executor.hpp>
#include <tickwheel/detail/support/pinned.hpp>

#include <atomic>
#include <memory>
#include <optional>

namespace tickwheel::detail {

/// The caller's handler, for whichever comes first of the result and a cancellation. The two may
/// come on different threads. What is left for the second refers to none of the caller's things,
/// not even its context or its allocator.
template <class Handler, io_executor IoExecutor, class Failure>
class contested_handler : pinned {
 public:
  contested_handler(Handler handler, const IoExecutor& io)
      : waiting_(std::in_place, std::move(handler), io) {}

  template <class... Results>
  void complete(Results&&... results) {
    std::optional<waiter> won = claim();
    if (!won) return;
    dispatch_result(won->io, std::move(won->handler),
                    std::tuple<std::decay_t<Results>...>(std::forward<Results>(results)...));
  }

  void abandon() {
    std::optional<waiter> won = claim();
    if (!won) return;
    auto results = Failure::make(asio::error::operation_aborted, won->io);
    const auto ex =
        posting_executor(serial_executor(won->handler, won->io), [&] { return won->io; });
    post_result(ex, std::move(won->handler), std::move(results));
  }

 private:
  struct waiter {
    waiter(Handler&& given, const IoExecutor& ex)
        : work(hold_work(handler_executor(given, ex))), io(ex), handler(std::move(given)) {}

    work_on<handler_executor_t<Handler, IoExecutor>> work;
    IoExecutor io;
    Handler handler;
  };

  std::optional<waiter> claim() {
    if (claimed_.exchange(true)) return std::nullopt;
    std::optional<waiter> won(std::move(waiting_));
    waiting_.reset();
    return won;
  }

  std::atomic<bool> claimed_{false};
  std::optional<waiter> waiting_;
};

template <class Initiation, class Failure>
struct initiate_abandoning : initiation_holder<Initiation> {
  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) && {
    static_assert(Failure::possible,
                  "abandon_on_cancel needs an operation whose first result is an error_code or an "
                  "exception_ptr, and whose others have a default constructor or are I/O objects; "
                  "run a function on a pool with co_spawn, not post");
    using contested = contested_handler<std::decay_t<Handler>, decltype(io()), Failure>;
    auto slot = asio::get_associated_cancellation_slot(handler);
    auto state = std::make_shared<contested>(std::forward<Handler>(handler), io());
    if (slot.is_connected()) {
      // Weak, since the handler may own the signal, and has to go if the operation is destroyed.
      slot.assign([weak = std::weak_ptr(state)](asio::cancellation_type type) {
        const std::shared_ptr<contested> alive = weak.lock();
        if (alive && type != asio::cancellation_type::none) alive->abandon();
      });
    }
    auto done = [state = std::move(state)]<class... Results>(Results&&... results) {
      state->complete(std::forward<Results>(results)...);
    };
    std::move(this->inner)(std::move(done), std::forward<Args>(args)...);
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const& {
    auto copy = *this;
    std::move(copy)(std::forward<Handler>(handler), std::forward<Args>(args)...);
  }

  [[nodiscard]] auto io() const noexcept {
    if constexpr (names_executor<Initiation>) {
      return this->inner.get_executor();
    } else {
      return asio::system_executor();
    }
  }
};

template <class Token>
struct abandoning_token {
  Token token;
};

template <class Token>
abandoning_token<std::decay_t<Token>> abandoning(Token&& token) {
  return {std::forward<Token>(token)};
}

/// Of a token or an initiation.
template <class T>
inline constexpr bool is_abandoning = false;

template <class Token>
inline constexpr bool is_abandoning<abandoning_token<Token>> = true;

template <class Initiation, class Failure>
inline constexpr bool is_abandoning<initiate_abandoning<Initiation, Failure>> = true;

}  // namespace tickwheel::detail

template <class Token, class... Signatures>
struct TICKWHEEL_ASIO_NAMESPACE::async_result<tickwheel::detail::abandoning_token<Token>,
                                              Signatures...> {
  template <class Initiation>
  using wrapper = tickwheel::detail::initiate_abandoning<
      std::decay_t<Initiation>,
      decltype(tickwheel::detail::first_possible_failure<Signatures...>())>;

  // The return type is spelt out, so that overloads that Asio only considers instantiate nothing.
  template <class Initiation, class RawToken, class... Args>
  static auto initiate(Initiation&& initiation, RawToken&& outer, Args&&... args)
      -> decltype(tickwheel::detail::asio::async_initiate<Token, Signatures...>(
          std::declval<wrapper<Initiation>>(), std::declval<Token&>(),
          std::forward<Args>(args)...)) {
    Token token = std::forward<RawToken>(outer).token;
    return tickwheel::detail::asio::async_initiate<Token, Signatures...>(
        wrapper<Initiation>{{std::forward<Initiation>(initiation)}}, token,
        std::forward<Args>(args)...);
  }
};
