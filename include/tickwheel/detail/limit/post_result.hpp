#pragma once

#include <tickwheel/detail/asio/handler_executor.hpp>
#include <tickwheel/detail/asio/hooks.hpp>

#include TICKWHEEL_ASIO_HEADER(bind_allocator.hpp)
#include TICKWHEEL_ASIO_HEADER(dispatch.hpp)
#include TICKWHEEL_ASIO_HEADER(post.hpp)

#include <concepts>
#include <tuple>

namespace tickwheel::detail {

template <class Handler, class... Results>
struct call_with_results {
  void operator()() { std::apply(std::move(handler), std::move(results)); }

  Handler handler;
  std::tuple<Results...> results;
};

/// Calls `handler(results...)` on the handler's executor, else `io`; inline if already there.
template <executor IoExecutor, class Handler, class... Results>
void dispatch_result(const IoExecutor& io, Handler handler, std::tuple<Results...> results) {
  const auto ex = handler_executor(handler, io);
  const auto allocator = asio::get_associated_allocator(handler);
  call_with_results<Handler, Results...> call{std::move(handler), std::move(results)};
  auto by_hook = [call = std::move(call)]() mutable { invoke_by_hook(call, call.handler); };
  asio::dispatch(ex, asio::bind_allocator(allocator, std::move(by_hook)));
}

/// An executor that can be told never to run a function inline.
template <class Executor>
concept can_post = !asio::execution::is_executor<Executor>::value ||
                   asio::can_require<const Executor&, asio::execution::blocking_t::never_t>::value;

/// What to post a result on: the handler's `own` executor if that can post, and otherwise `io()`.
/// The operation's context may have run out of work, or all its threads may be blocked.
template <executor Own, std::invocable Io>
auto posting_executor([[maybe_unused]] const Own& own, [[maybe_unused]] Io io) {
  if constexpr (can_post<Own>) {
    return own;
  } else {
    return io();
  }
}

/// As `dispatch_result`, but never inline. It goes by way of `io`, because not every handler's
/// executor can post.
template <executor IoExecutor, class Handler, class... Results>
  requires can_post<IoExecutor>
void post_result(const IoExecutor& io, Handler handler, std::tuple<Results...> results) {
  auto work = hold_work(handler_executor(handler, io));
  const auto allocator = asio::get_associated_allocator(handler);
  auto hop = [io, work = std::move(work), handler = std::move(handler),
              results = std::move(results)]() mutable {
    dispatch_result(io, std::move(handler), std::move(results));
  };
  asio::post(io, asio::bind_allocator(allocator, std::move(hop)));
}

}  // namespace tickwheel::detail
