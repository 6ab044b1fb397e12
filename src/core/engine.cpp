// The engine's life: options, references, warnings and shutdown.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <numeric>
#include <utility>

namespace tickwheel::detail {

using namespace std::chrono_literals;

engine::reference engine::create(const wheel_options& options, event_loop& loop) {
  require(options.tick >= 1us && options.tick <= 24h, "wheel_options::tick", options.tick,
          "from 1 us to 24 h");
  require(options.slots >= 2 && options.slots <= 65536, "wheel_options::slots", options.slots,
          "from 2 to 65536");
  require_limit("wheel_options::late_warning", options.late_warning);
  return reference(new engine(options, loop));
}

engine::engine(const wheel_options& options, event_loop& loop)
    : mutex_(!options.single_threaded),
      loop_(loop),
      wheel_(options.slots, static_cast<tick_t>(duration::max() / options.tick)),
      admission_(options.max_pending, counters_, loop),
      warnings_(options.late_warning),
      options_(options),
      clock_(options.tick, options.virtual_time) {
  std::iota(tickets_.begin(), tickets_.end(), std::uint8_t{0});
}

engine::reference engine::share(const held_lock& /*held*/) noexcept {
  ++references_;
  return reference(this);
}

void engine::release(held_lock& held) noexcept {
  if (--references_ != 0) return;
  held.unlock();
  delete this;
}

void engine::releaser::operator()(engine* self) const noexcept {
  held_lock held = self->lock();
  self->release(held);
}

wheel_stats engine::stats() noexcept {
  // Without the lock the counters are still safe to read, just not as one snapshot.
  if (options_.single_threaded) return counters_.snapshot();
  const held_lock held = lock();
  return counters_.snapshot();
}

void engine::report(held_lock& held) noexcept {
  const warnings::report news = warnings_.take(read_clock());
  held.unlock();
  news.log(options_);
}

void engine::shut_down() noexcept {
  held_lock held = lock();
  closed_ = true;
  flush_staged();
  // From here on every entry counts as due, so that a dying handler can still cancel, move or
  // destroy any timer.
  list filed;
  wheel_.take_all(filed);
  while (!filed.empty()) {
    auto& entry = filed.front<timer_entry>();
    entry.unlink();
    make_due(entry);
  }
  while (ready() != 0) {
    if (queue_head_ != nullptr) {
      abandon(held, dequeue());
    } else if (auto& entry = due_.front<timer_entry>(); entry.kind == timer_entry::kinds::alarm) {
      auto& victim = static_cast<alarm&>(entry);
      intrusive_ptr_add_ref(&victim);
      withdraw(held, victim, outcome::aborted);
      victim.abandon(held);
      if (held) held.unlock();
      intrusive_ptr_release(&victim);
      held.lock();
    } else {
      abort_waits(entry, all_waits);
      flush_staged();
    }
  }
  admission_.release_work();
}

}  // namespace tickwheel::detail
