#pragma once

// Tells whether an executor is a context's own, or a strand directly on one. Neither needs work to
// be held on it, since the service keeps its context running.

#include <tickwheel/detail/asio/asio.hpp>

#include TICKWHEEL_ASIO_HEADER(io_context.hpp)
#include TICKWHEEL_ASIO_HEADER(strand.hpp)
#include TICKWHEEL_ASIO_HEADER(thread_pool.hpp)

#include <concepts>

namespace tickwheel::detail {

using io_context_executor = asio::io_context::executor_type;
using pool_executor = asio::thread_pool::executor_type;

template <class Executor>
inline constexpr bool is_context_executor = false;

template <class Allocator, auto Bits>
inline constexpr bool is_context_executor<asio::io_context::basic_executor_type<Allocator, Bits>> =
    true;

template <class Allocator, auto Bits>
inline constexpr bool is_context_executor<asio::thread_pool::basic_executor_type<Allocator, Bits>> =
    true;

template <class Executor>
inline constexpr bool is_strand = false;

template <class Inner>
inline constexpr bool is_strand<asio::strand<Inner>> = true;

/// Calls `use` with what `ex` holds, if that is one of `Targets`, and returns its answer.
template <class... Targets, class Use>
bool with_target(const asio::any_io_executor& ex, Use use) {
  bool answer = false;
  const auto attempt = [&](const auto* target) {
    if (target != nullptr) answer = use(*target);
    return target != nullptr;
  };
  return (attempt(ex.target<Targets>()) || ...) && answer;
}

/// Whether `ex` asks for nothing more than a thread of `context`.
template <class Executor>
bool runs_anywhere_on(const asio::execution_context& context, const Executor& ex) noexcept {
  if constexpr (std::derived_from<Executor, asio::any_io_executor>) {
    return with_target<io_context_executor, work_on<io_context_executor>, pool_executor>(
        ex, [&](const auto& target) { return runs_anywhere_on(context, target); });
  } else if constexpr (is_context_executor<Executor>) {
    return &context_of(ex) == &context;
  } else {
    return false;
  }
}

/// If `ex` is or holds a strand directly on `context`, calls `use` with that strand. Returns
/// whether it did.
template <class Executor, class Use>
bool with_strand(const asio::execution_context& context, const Executor& ex, Use use) {
  if constexpr (std::derived_from<Executor, asio::any_io_executor>) {
    // Composed operations, such as Beast's, hand down their executor with work tracking added.
    return with_target<asio::strand<io_context_executor>, asio::strand<asio::any_io_executor>,
                       asio::strand<work_on<io_context_executor>>, asio::strand<pool_executor>>(
        ex, [&](const auto& strand) { return with_strand(context, strand, use); });
  } else if constexpr (is_strand<Executor>) {
    if (!runs_anywhere_on(context, ex.get_inner_executor())) return false;
    use(ex);
    return true;
  } else {
    return false;
  }
}

/// Whether `ex` is of either kind.
template <class Executor>
bool runs_directly_on(const asio::execution_context& context, const Executor& ex) noexcept {
  return with_strand(context, ex, [](const auto& /*strand*/) {}) || runs_anywhere_on(context, ex);
}

}  // namespace tickwheel::detail
