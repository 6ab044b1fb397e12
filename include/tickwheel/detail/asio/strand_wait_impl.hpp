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

template <class Function>
void strand_wait::runner_executor::execute(Function function) const noexcept {
  strand_wait& wait = *being_sent();
  wait.has_runner_ = true;
  auto& run = *new (wait.runner_.for_one<runner<Function>>()) runner<Function>(function);
  driver::of(*wait.core).queue().add_to_batch(run);
}

void strand_wait::send() noexcept {
  being_sent() = this;
  has_runner_ = false;
  // If the strand is running, it may free this wait as soon as the call is queued. Asio uses
  // `strand_` after that only to start a strand that was idle.
  strand_.execute(call(*this));
}

}  // namespace tickwheel::detail
// NOLINTEND(misc-definitions-in-headers)
