#pragma once

#include <tickwheel/detail/asio/routes.hpp>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

/// Completes a wait that has ended, or abandons it if Asio destroys this first.
class strand_route::call {
 public:
  explicit call(strand_route& wait) noexcept : wait_(&wait) {}
  call(call&& other) noexcept : wait_(std::exchange(other.wait_, nullptr)) {}
  call(const call&) = delete;
  call& operator=(const call&) = delete;
  call& operator=(call&&) = delete;

  ~call() {
    if (wait_ != nullptr) wait_->dropped();
  }

  void operator()() { std::exchange(wait_, nullptr)->complete(); }

 private:
  strand_route* wait_;
};

template <class T>
struct strand_route::own_memory {
  using value_type = T;

  explicit own_memory(strand_route& owner) noexcept : wait(&owner) {}

  template <class U>
  own_memory(const own_memory<U>& other) noexcept : wait(other.wait) {}

  [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept {
    if constexpr (std::derived_from<T, operation>) {
      static_assert(sizeof(T) <= sizeof(runner_));
      wait->enter(stage::both_queued);
      void* const memory = wait->runner_.data();
      return static_cast<T*>(memory);
    } else {
      return wait->call_.template in<T>(*wait);
    }
  }

  void deallocate(T* /*pointer*/, std::size_t /*one*/) const noexcept {
    if constexpr (std::derived_from<T, operation>) {
      const stage before = wait->current_stage();
      wait->enter(stage::call_queued);
      if (before == stage::only_runner_queued) wait->dropped();
    }
  }

  friend bool operator==(const own_memory&, const own_memory&) = default;

  strand_route* wait;
};

struct strand_route::poster : queue_executor<own_memory<void>, false> {
  using lasting = queue_executor<asio::recycling_allocator<void>, false>;
  using queue_executor::queue_executor;

  /// The strand asks for this to queue its later runs, which come after the wait has gone.
  [[nodiscard]] lasting require(
      asio::execution::outstanding_work_t::tracked_t /*p*/) const noexcept {
    return lasting(queue());
  }
};

bool strand_route::post(engine& core) noexcept {
  const poster inner(driver::of(core).queue(), own_memory<void>(*this));
  const auto strand = strand_.require(no_executor::run_on<poster>{inner});
  strand_.~strand();
  enter(stage::call_queued);
  being_sent mark(*this);
  strand.execute(call(*this));
  return !mark.dropped;
}

// Uses a copy of the strand: the wait may complete, and be destroyed, before this returns.
void strand_route::dispatch(engine& core) {
  using inner = queue_executor<asio::recycling_allocator<void>, true>;
  const being_sent mark(*this);
  strand_.require(no_executor::run_on<inner>{inner(driver::of(core).queue())})
      .execute(dispatched_wait<std::allocator<void>>(core, *this, {}));
}

void strand_route::dropped() noexcept {
  if (being_sent* const mark = being_sent::innermost(*this)) {
    // The handler must not be destroyed here, under the engine's lock.
    mark->dropped = true;
  } else if (current_stage() == stage::both_queued) {
    enter(stage::only_runner_queued);
  } else {
    result = outcome::abandoned;
    complete();
  }
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
