#pragma once

// Asio's cancellation is safe only where the steps of its operation run one at a time. An executor
// does not say how many threads it has, so what the library starts by itself runs on a strand.

#include <tickwheel/detail/asio/erased_executor.hpp>
#include <tickwheel/detail/asio/executor_kinds.hpp>
#include <tickwheel/detail/limit/post_result.hpp>

#include TICKWHEEL_ASIO_HEADER(any_completion_executor.hpp)
#include TICKWHEEL_ASIO_HEADER(strand.hpp)

#include <optional>

namespace tickwheel::detail {

/// A new strand on what the polymorphic executor `ex` holds, if that is one of `Targets`.
template <class... Targets, executor Erased>
std::optional<Erased> strand_on_target(const Erased& ex) {
  std::optional<Erased> strand;
  const auto make = [&](const auto* target) {
    if (target != nullptr) strand.emplace(asio::make_strand(*target));
    return target != nullptr;
  };
  return (make(ex.template target<Targets>()) || ...) ? std::move(strand) : std::nullopt;
}

/// `ex` if it is known to be a strand, and otherwise a new strand on it. Asio has no strand for an
/// executor that names no context or cannot post, so such a one is returned as it is.
template <executor Executor>
auto ensure_strand(const Executor& ex) {
  if constexpr (std::same_as<Executor, asio::any_io_executor>) {
    if (with_strand(context_of(ex), ex, [](const auto& /*strand*/) {})) return ex;
    // These fit inside an `any_io_executor`, which would otherwise allocate for each copy.
    std::optional<Executor> small = strand_on_target<io_context_executor, pool_executor>(ex);
    return small ? std::move(*small) : Executor(asio::make_strand(ex));
  } else if constexpr (std::same_as<Executor, asio::any_completion_executor>) {
    return strand_on_target<io_context_executor, work_on<io_context_executor>, pool_executor,
                            work_on<pool_executor>>(ex)
        .value_or(ex);
  } else if constexpr (io_executor<Executor> && can_post<Executor> && !is_strand<Executor>) {
    return ensure_strand(to_any_executor(ex));
  } else {
    return ex;
  }
}

}  // namespace tickwheel::detail
