// The engine's life: options, references, its work on the context, and shutdown.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/fingerprint.hpp>
#include <tickwheel/detail/support/require.hpp>
#include <tickwheel/virtual_clock.hpp>

#include <memory>

namespace tickwheel::detail {

using namespace std::chrono_literals;

template <std::uint32_t Fingerprint, std::size_t EngineSize>
void library_built_from_these_headers() noexcept {}
template void library_built_from_these_headers<fingerprint, sizeof(engine)>() noexcept;

engine::reference engine::create(const wheel_options& options, event_loop& loop,
                                 memory_source& memory) {
  require(options.tick >= 1us && options.tick <= 24h, "wheel_options::tick", options.tick,
          "from 1 us to 24 h");
  require(options.slots >= 2 && options.slots <= 65536, "wheel_options::slots", options.slots,
          "from 2 to 65536");
  require_limit("wheel_options::late_warning", options.late_warning);
  const duration settle_time = options.settle_time.value_or(0s);
  require(settle_time >= 0s && settle_time <= 1h, "wheel_options::settle_time", settle_time,
          "from 0 to 1 h");
  watch_default_logger();
  wheel_options implied = options;
  std::shared_ptr<virtual_clock> time = options.clock;
  if (time) implied.virtual_time = true;
  if (!time && options.virtual_time) time = std::make_shared<virtual_clock>();
  return reference(new engine(implied, std::move(time), loop, memory));
}

engine::engine(const wheel_options& options, std::shared_ptr<virtual_clock> time, event_loop& loop,
               memory_source& memory)
    : mutex_(!options.single_threaded),
      loop_(loop),
      pool_(std::in_place, memory),
      admission_(options.max_pending, counters_, loop),
      wake_up_(options.virtual_time, loop, admission_, counters_),
      options_(options),
      virtual_clock_(std::move(time)),
      clock_(options.tick, virtual_clock_ ? &virtual_clock_->now_ : nullptr),
      warnings_(options.late_warning),
      origins_(options.track_origins),
      wall_(clock_),
      schedule_(clock_, options.slots, wake_up_, wall_, memory) {}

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
  const std::optional<duration> lag = lag_.worst_at(clock_.now());
  // Without the lock the counters are still safe to read, just not as one snapshot.
  const held_lock held = options_.single_threaded ? held_lock() : lock();
  wheel_stats result = counters_.snapshot();
  result.lag = lag;
  if (!held) return result;
  // Buffers are counted and not flushed, since that may call Asio, whose locking may be off.
  change_buffer::counts totals{result.pending, result.peak, result.cancelled};
  for (list_node* at = buffers_.next; at != &buffers_; at = at->next) {
    static_cast<change_buffer*>(at)->count(held, totals);
  }
  counters_.peak.raise_to(totals.peak);
  result.pending = totals.pending;
  result.peak = totals.peak;
  result.cancelled = totals.cancelled;
  return result;
}

// Lets `run()` return if nothing is pending. Outside a handler that is left to a tick, since a
// context that runs out of work stops, even one that has yet to be run.
void engine::release_work() noexcept {
  if (closed_) return;
  if (loop_.running_here()) return admission_.release_work();
  wake_up_.need(time_point::min(), clock_.now());
}

void engine::request_warning() noexcept {
  if (closed_) return;
  admission_.note_warning(true);
  wake_up_.need(time_point::min(), clock_.now());
}

void engine::count_fired(const held_lock& /*held*/, const timer_entry& entry,
                         time_point due) noexcept {
  if (entry.overdue || due >= now_) return counters_.count_punctual();
  const duration late = between(due, now_);
  counters_.count_late(late);
  if (warnings_.note_lateness(late)) request_warning();
}

// One handler at a time, since a dying one can still cancel, move or destroy any timer. Those that
// have been sent are Asio's to destroy.
void engine::shut_down() noexcept {
  leave_virtual_clock();
  held_lock held = lock();
  if (closed_) return;
  wake_up_.begin_tick();  // So that no wake-up is set from here on.
  flush_buffers(held);
  closed_ = true;
  schedule_.close();
  while (timer_entry* const entry = schedule_.ready()) {
    if (entry->kind == entry_kind::alarm) {
      auto& victim = static_cast<alarm&>(*entry);
      intrusive_ptr_add_ref(&victim);
      withdraw(held, victim, outcome::aborted);
      victim.abandon(held);
      if (held) held.unlock();
      intrusive_ptr_release(&victim);
    } else if (wait_op* const op = next_unsent(*entry); op == nullptr) {
      unfile(*entry);
    } else if (op->away) {
      end(*op, outcome::abandoned);
    } else {
      mark_sent(*op, true);
      end(*op, outcome::abandoned);
      held.unlock();
      op->complete();
    }
    if (!held) held.lock();
  }
  admission_.release_work();
  const warnings::report held_back = warnings_.take(never);
  held.unlock();
  held_back.log(options_);
}

void engine::free_memory() noexcept {
  const held_lock held = lock();
  schedule_.free_memory();
  pool_.reset();
}

}  // namespace tickwheel::detail
