#pragma once

#include <tickwheel/detail/asio/strand_wait.hpp>

#include <memory>

// NOLINTBEGIN(misc-definitions-in-headers): inline, or in one translation unit.
namespace tickwheel::detail {

/// A strand that has shut down destroys its calls, perhaps under the engine's lock, and perhaps
/// while the runner is still in the context's queue. So the wait is destroyed from behind that.
struct strand_wait::dropped_call final : operation {
  explicit dropped_call(strand_wait& owner) noexcept : operation(this), wait(owner) {}
  void run(bool /*called*/) { wait.core->lost(wait, false); }

  strand_wait& wait;
};

class strand_wait::call {
 public:
  explicit call(strand_wait& wait) noexcept : wait_(&wait) {}

  // A strand runs the calls that have piled up on it in a row, even after `stop()`.
  void operator()() {
    strand_wait& wait = *wait_.release();
    wait.core->arrive(wait, !wait.has_runner_ || !run_queue::has_reactor);
  }

 private:
  struct drop {
    void operator()(strand_wait* wait) const noexcept {
      auto& next = *new (wait->call_.for_one<dropped_call>()) dropped_call(*wait);
      driver::of(*wait->core).queue().post(next);
    }
  };

  std::unique_ptr<strand_wait, drop> wait_;
};

template <class T>
struct strand_wait::call_memory {
  using value_type = T;

  explicit call_memory(strand_wait& owner) noexcept : wait(&owner) {}

  template <class U>
  call_memory(const call_memory<U>& other) noexcept : wait(other.wait) {}

  [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept { return wait->call_.for_one<T>(); }
  void deallocate(T* /*pointer*/, std::size_t /*one*/) const noexcept {}
  friend bool operator==(const call_memory&, const call_memory&) = default;

  strand_wait* wait;
};

template <class Function>
struct strand_wait::runner final : operation {
  explicit runner(Function& moved) noexcept : operation(this), function(std::move(moved)) {}

  // The function completes the wait, which this is part of.
  void run(bool called) {
    Function kept(std::move(function));
    this->~runner();
    if (called) kept();
  }

  Function function;
};

struct strand_wait::runner_executor : queue_executor<call_memory<void>, false> {
  using queue_executor::queue_executor;

  [[nodiscard]] lasting_executor require(
      asio::execution::outstanding_work_t::tracked_t /*p*/) const noexcept {
    return lasting_executor(queue());
  }

  template <class Function>
  void execute(Function function) const noexcept {
    strand_wait& wait = *query(asio::execution::allocator).wait;
    wait.has_runner_ = true;
    auto& run = *new (wait.runner_.for_one<runner<Function>>()) runner<Function>(function);
    driver::of(*wait.core).queue().add_to_batch(run);
  }
};

void strand_wait::send() noexcept {
  const runner_executor inner(driver::of(*core).queue(), call_memory<void>(*this));
  has_runner_ = false;
  strand_.require(no_executor::run_on<runner_executor>{inner}).execute(call(*this));
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
