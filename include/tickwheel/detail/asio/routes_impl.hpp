#pragma once

#include <tickwheel/detail/asio/being_sent.hpp>
#include <tickwheel/detail/asio/routes.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

/// Calls one of a route's members, or `dropped()` if Asio destroys it first.
template <class Route, void (Route::*Run)()>
class route_call {
 public:
  explicit route_call(Route& target) noexcept : target_(&target) {}
  route_call(route_call&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {}
  route_call(const route_call&) = delete;
  route_call& operator=(const route_call&) = delete;
  route_call& operator=(route_call&&) = delete;

  ~route_call() {
    if (target_ != nullptr) target_->dropped();
  }

  void operator()() { (std::exchange(target_, nullptr)->*Run)(); }

 private:
  Route* target_;
};

/// Has `post` queue a wait. Returns false if Asio destroyed the call instead: the handler must not
/// go with it, since the engine's lock is held.
template <std::invocable Post>
bool posted_by(const unbatched_wait& op, Post post) noexcept {
  being_sent mark(op);
  post();
  return !mark.dropped;
}

inline void abandon_posted(unbatched_wait& op) noexcept {
  if (being_sent* const mark = being_sent::innermost(op)) {
    mark->dropped = true;
  } else {
    op.complete(outcome::abandoned);
  }
}

bool context_route::post() noexcept {
  return posted_by(*this, [this] {
    context_.post(route_call<context_route, &context_route::posted>(*this),
                  fixed_allocator<void, call_memory>(memory_));
  });
}

void context_route::dropped() noexcept { abandon_posted(*this); }

/// An executor that converts to its never-blocking self.
template <class Inner>
struct queueing : Inner {
  explicit queueing(const Inner& ex) noexcept
      : Inner(asio::require(ex, asio::execution::blocking.never)) {}
};

template <class Inner>
auto strand_route::with_own_memory(const asio::strand<Inner>& strand) noexcept {
  auto own = asio::require(strand, asio::execution::allocator(own_memory<void>(*this)));
  using inner = typename decltype(own)::inner_executor_type;
  // As `require(blocking.never)`, but by moves, which leave the strand's reference count alone.
  return asio::strand<inner>(asio::strand<queueing<inner>>(std::move(own)));
}

strand_route::strand_route(engine& source, const io_strand& strand) noexcept
    : unbatched_wait(source, route::executor), strand_(with_own_memory(strand)) {}

strand_route::strand_route(engine& source, const pool_strand& strand) noexcept
    : unbatched_wait(source, route::executor), strand_(with_own_memory(strand)) {}

// This and `dispatch` use a strand of their own: the wait may be destroyed before they return.
bool strand_route::post() noexcept {
  posted_ = true;
  const auto queue_on = [this](auto& stored) {
    const auto strand = std::move(stored);
    strand.execute(route_call<strand_route, &strand_route::posted>(*this));
  };
  return posted_by(*this, [&] {
    if (auto* const stored = std::get_if<0>(&strand_)) return queue_on(*stored);
    queue_on(*std::get_if<1>(&strand_));
  });
}

void strand_route::dispatch() {
  const auto run_on = [this](const auto& stored) {
    asio::require(stored, asio::execution::blocking.possibly)
        .execute(route_call<strand_route, &strand_route::dispatched>(*this));
  };
  if (const auto* const stored = std::get_if<0>(&strand_)) return run_on(*stored);
  run_on(*std::get_if<1>(&strand_));
}

// At shutdown the strands' queues are emptied before the context's, which may hold the strand's own
// operation. The wait has to last until both are gone.
void strand_route::dropped() noexcept {
  dropped_ = true;
  if (holds_strand_operation_) return;
  if (posted_) return abandon_posted(*this);
  core.lost(*this, false);
}

void send_wait(const asio::any_io_executor& ex, unbatched_wait& op,
               const std::allocator<void>& allocator) {
  dispatched_wait<std::allocator<void>>::send(ex, op, allocator);
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
