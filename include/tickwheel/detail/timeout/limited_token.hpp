#pragma once

#include <tickwheel/detail/limit/abandoning_token.hpp>
#include <tickwheel/detail/limit/initiation_holder.hpp>
#include <tickwheel/detail/timeout/limit_home.hpp>
#include <tickwheel/detail/timeout/limited_op.hpp>
#include <tickwheel/wheel_timer_service.hpp>

#include <variant>

namespace tickwheel::detail {

using no_executor = std::monostate;

/// A deadline whose length is known exactly, though some of it may have passed.
struct measured_deadline {
  time_point when;
  duration length;
};

constexpr time_point due_time(measured_deadline limit, time_point /*now*/) noexcept {
  return limit.when;
}

constexpr duration length_of(duration limit, time_point /*now*/) noexcept { return limit; }
constexpr duration length_of(time_point limit, time_point now) noexcept {
  return between(now, limit);
}
constexpr duration length_of(measured_deadline limit, time_point /*now*/) noexcept {
  return limit.length;
}

/// `Limit` is a duration, a time on either clock, or a `measured_deadline`.
template <class Limit, class Executor, class RepeatRule>
struct limit_spec {
  static constexpr bool has_executor = !std::same_as<Executor, no_executor>;

  [[nodiscard]] auto terms(engine& core) const noexcept {
    const time_point now = core.clock().now();
    if constexpr (std::same_as<Limit, wall_time>) {
      const duration left = between(core.wall().now(), limit);
      const time_point deadline = limit == wall_time::max() ? never : later_by(now, left);
      return wall_limit_terms{{now, deadline, {left, site}, type}, limit};
    } else {
      return limit_terms{now, due_time(limit, now), {length_of(limit, now), site}, type};
    }
  }

  Limit limit;
  call_site site;
  asio::cancellation_type type;
  [[no_unique_address]] Executor executor;
  [[no_unique_address]] RepeatRule rule;
};

template <class Spec, class Token>
struct limited_token {
  Spec spec;
  Token token;
};

template <class Limit, class Executor, class Token, class RepeatRule>
limited_token<limit_spec<Limit, Executor, RepeatRule>, std::decay_t<Token>> limit_token(
    Executor ex, Limit limit, call_site site, Token&& token, asio::cancellation_type type,
    RepeatRule rule) {
  return {{limit, site, type, std::move(ex), std::move(rule)}, std::forward<Token>(token)};
}

// Not a static_assert: Asio checks a token against a made-up operation, which has no executor.
[[gnu::error(
    "neither the operation nor the token names an executor; pass one, as in "
    "timeout(executor, limit, token)")]] void
limit_needs_an_executor();

template <class Initiation, class Spec, class... Signatures>
struct initiate_limited : initiation_holder<Initiation> {
  template <class Handler>
  static constexpr bool finds_executor =
      names_executor<Initiation> || Spec::has_executor ||
      (has_serial_executor<Handler> && io_executor<asio::associated_executor_t<Handler>>);

  template <class Handler, class... Args>
    requires(!finds_executor<std::decay_t<Handler>>)
  void operator()(Handler&& /*handler*/, Args&&... /*args*/) && {
    limit_needs_an_executor();
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) && {
    decltype(auto) io = io_executor_for(handler);
    const limit_home home = [&]() -> limit_home {
      if constexpr (Spec::has_executor) {
        return {driver_of(spec.executor).core(), !names_executor<Initiation>};
      } else {
        return home_of_limit(handler, io);
      }
    }();
    engine& core = home.core;
    constexpr bool cancels_coroutine =
        (completes_as_coroutine<Signatures> || ...) && !is_abandoning<Initiation>;
    using op = limited_op<std::decay_t<Handler>, std::decay_t<decltype(io)>, decltype(spec.rule),
                          cancels_coroutine, decltype(spec.terms(core))>;
    op::template start<decltype(first_possible_failure<Signatures...>())>(
        core, home.is_operations_own, spec.terms(core), spec.rule, std::forward<decltype(io)>(io),
        std::forward<Handler>(handler), [&](typename op::completion&& done) {
          std::move(this->inner)(std::move(done), std::forward<Args>(args)...);
        });
  }

  template <class Handler, class... Args>
  void operator()(Handler&& handler, Args&&... args) const& {
    auto copy = *this;
    std::move(copy)(std::forward<Handler>(handler), std::forward<Args>(args)...);
  }

  template <class Handler>
  [[nodiscard]] decltype(auto) io_executor_for([[maybe_unused]] const Handler& handler) const {
    if constexpr (names_executor<Initiation>) {
      return this->inner.get_executor();
    } else if constexpr (Spec::has_executor) {
      return (spec.executor);
    } else {
      return asio::associated_executor_t<Handler>(
          handler_executor(handler, asio::system_executor()));
    }
  }

  Spec spec;
};

}  // namespace tickwheel::detail

template <class Spec, class Token, class... Signatures>
struct TICKWHEEL_ASIO_NAMESPACE::async_result<tickwheel::detail::limited_token<Spec, Token>,
                                              Signatures...> {
  template <class Initiation>
  using wrapper =
      tickwheel::detail::initiate_limited<std::decay_t<Initiation>, Spec, Signatures...>;

  // The return type is spelt out, so that overloads that Asio only considers instantiate nothing.
  template <class Initiation, class RawToken, class... Args>
  static auto initiate(Initiation&& initiation, RawToken&& limited, Args&&... args)
      -> decltype(tickwheel::detail::asio::async_initiate<Token, Signatures...>(
          std::declval<wrapper<Initiation>>(), std::declval<Token&>(),
          std::forward<Args>(args)...)) {
    wrapper<Initiation> outer{{std::forward<Initiation>(initiation)}, limited.spec};
    // Not with parentheses, which would choose a constructor of Boost 1.81's `as_tuple_t` that
    // wraps.
    Token token = std::forward<RawToken>(limited).token;
    return tickwheel::detail::asio::async_initiate<Token, Signatures...>(
        std::move(outer), token, std::forward<Args>(args)...);
  }
};
