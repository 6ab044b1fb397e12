#pragma once

#include <tickwheel/detail/asio/driver.hpp>

#include <chrono>

namespace tickwheel::detail {

/// A context that `run_virtual` is running. It holds work, so only `stop()` can stop the context.
///
/// A service is not told its `io_context`, so this calls what that one's members forward to.
class driven_context : pinned {
 public:
  explicit driven_context(engine& core)
      : core_(core),
        loop_(asio::use_service<asio::detail::io_context_impl>(driver::of(core).context())) {
    loop_.restart();
    loop_.work_started();
  }

  ~driven_context() {
    const bool was_stopped = stopped();
    loop_.work_finished();
    if (!was_stopped) loop_.restart();
  }

  [[nodiscard]] engine& core() const noexcept { return core_; }
  [[nodiscard]] bool stopped() const noexcept { return loop_.stopped(); }

  /// Waits up to `most`, in real time, for a handler to run. Returns whether one did.
  bool run_one(std::chrono::microseconds most) {
    error_code ec;
    const std::size_t ran = most.count() == 0 ? loop_.poll_one(ec)
                                              : loop_.wait_one(static_cast<long>(most.count()), ec);
    if (ec) throw system_error(ec, "tickwheel: run_virtual");
    return ran != 0;
  }

  /// Asio does not tell its count of work. But with ours taken away, it stops if none is left.
  bool has_other_work() noexcept {
    const held_lock held = core_.lock();
    const int ours = core_.holds_work(held) ? 2 : 1;
    for (int i = 0; i < ours; ++i) loop_.work_finished();
    for (int i = 0; i < ours; ++i) loop_.work_started();
    const bool none = stopped();
    if (none) loop_.restart();
    return !none;
  }

 private:
  engine& core_;
  asio::detail::io_context_impl& loop_;
};

}  // namespace tickwheel::detail
