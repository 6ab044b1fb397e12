#pragma once

#include <tickwheel/detail/asio/driver.hpp>

namespace tickwheel::detail {

/// Base of a wait whose handler may run on any thread of the timer's context. It is itself the
/// operation in that context's queue.
class context_wait : public wait_op, public operation {
 public:
  void send() noexcept final { driver::of(*core).queue().add_to_batch(*this); }

  // On Windows `stop()` only queues a notice, so Asio goes on with the handlers ahead of it.
  void run(bool called) {
    called ? core->arrive(*this, !run_queue::has_reactor) : core->lost(*this, false);
  }

  std::uint32_t slab = 0;  ///< If its memory is from the engine's pool.

 protected:
  context_wait() noexcept : wait_op(route::context), operation(this) {}
  ~context_wait() = default;
};

}  // namespace tickwheel::detail
