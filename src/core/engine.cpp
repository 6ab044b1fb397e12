// The engine's life: options, references, warnings and shutdown.

#include <tickwheel/detail/core/engine.hpp>

#include <tickwheel/detail/support/require.hpp>

#include <spdlog/spdlog.h>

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
      cap_(options.max_pending == 0 ? all_waits : options.max_pending),
      loop_(loop),
      wheel_(options.slots, static_cast<tick_t>(duration::max() / options.tick)),
      late_limit_(options.late_warning == 0s ? duration::max() : duration(options.late_warning)),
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

void engine::warn(const std::function<std::string()>& message) const noexcept {
  try {
    const auto logger = options_.logger ? options_.logger : spdlog::default_logger();
    if (logger) logger->warn("tickwheel: {}", message());
  } catch (...) {  // NOLINT(bugprone-empty-catch): a failing log sink must not cost a timer.
  }
}

void engine::report(held_lock& held) noexcept {
  constexpr duration quiet_period = 10s;
  warnings_due_ = false;
  const time_point now = read_clock();
  std::uint64_t refused = 0;
  late_timers late;
  if (counters_.refused.get() != refused_reported_ && now >= quiet_about_cap_until_) {
    refused = counters_.refused.get() - std::exchange(refused_reported_, counters_.refused.get());
    quiet_about_cap_until_ = later_by(now, quiet_period);
  }
  if (unreported_.count != 0 && now >= quiet_about_late_until_) {
    late = std::exchange(unreported_, {});
    quiet_about_late_until_ = later_by(now, quiet_period);
  }
  held.unlock();
  if (refused != 0) {
    warn([&] {
      return fmt::format("refused {} wait(s): wheel_options::max_pending is {}", refused, cap_);
    });
  }
  if (late.count != 0) {
    warn([&] {
      return fmt::format(
          "{} timer(s) ran more than {} late, the worst by {}; is a handler blocking?", late.count,
          describe(late_limit_), describe(late.worst));
    });
  }
}

void engine::shut_down() noexcept {
  held_lock held = lock();
  closed_ = true;
  admit_freely_below_ = 0;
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
  let_run_return();
}

}  // namespace tickwheel::detail
