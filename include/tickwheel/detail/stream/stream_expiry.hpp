#pragma once

// What a `stream_guard` does when its alarm rings.

#include <tickwheel/detail/stream/stream_guard.hpp>
#include <tickwheel/detail/stream/stream_visit.hpp>

#include <mutex>

namespace tickwheel::detail {

bool stream_guard::should_visit(held_lock& engine_lock, time_point rang_at) {
  engine_lock.unlock();
  const std::lock_guard held(mutex);
  if (stopped_) return false;
  note_rung();
  bool wanted = false;
  for (const direction way : both_directions) {
    if (!of(way).busy()) continue;
    if (look_at(way) > rang_at) {
      arm(look_at(way));
    } else {
      wanted = true;
    }
  }
  if (!wanted && !will_ring()) disarm();
  return wanted && armed();
}

void stream_guard::visit(time_point rang_at) {
  for (const direction way : both_directions) {
    std::unique_lock held(mutex);
    if (!of(way).busy() || stopped_) continue;
    if (look_at(way) > rang_at) {
      arm(look_at(way));
      continue;
    }
    const asio::any_io_executor io = io_executor();
    const asio::any_completion_executor own = of(way).newest->executor(io);
    held.unlock();
    const visit_info what{rang_at, static_cast<std::uint8_t>(way)};
    if (own) {
      asio::dispatch(own, stream_visit{{this, what}, &mutex});
    } else {
      asio::dispatch(io, [self = boost::intrusive_ptr(this), what] { self->visit_by_hook(what); });
    }
  }
}

// The lock keeps the handler from completing on another thread meanwhile.
void stream_guard::visit_by_hook(const visit_info& what) {
  stream_visit arrival{{this, what}, &mutex};
  const std::lock_guard held(mutex);
  const stream_lane& lane = of(static_cast<direction>(what.part));
  if (lane.busy() && !stopped_) lane.newest->invoke(arrival);
}

// By now this may be another operation, or have other limits.
void stream_guard::act(held_lock& engine_lock, const visit_info& what) {
  engine_lock.unlock();
  const std::lock_guard held(mutex);
  const auto way = static_cast<direction>(what.part);
  if (!of(way).busy() || stopped_) return;
  if (of(way).verdict != error{}) {
    if (look_at(way) <= what.rang_at) cancel(way);
  } else if (look_at(way) <= what.rang_at) {
    if (limits_.needs_sample(way)) take_sample();
    limits_.note_waiting(way, what.rang_at);
    if (limits_.due(way) <= what.rang_at) expire(way, what.rang_at);
  }
  if (of(way).busy() && !stopped_) arm(look_at(way));
}

void stream_guard::expire(direction way, time_point rang_at) {
  count_expiry(limits_.due(way));
  // Closing ends the other direction too, which must not then miss a limit of its own.
  const direction other = way == direction::read ? direction::write : direction::read;
  if (closes() && of(other).busy() && limits_.due(other) <= rang_at) {
    of(other).verdict = limits_.expire(other);
  }
  cut_short(way, limits_.expire(way));
}

void stream_guard::cut_short(direction way, error why) {
  stream_lane& lane = of(way);
  lane.verdict = why;
  repeats_[static_cast<std::size_t>(way)] = {};
  // A teardown is over only once the stream is closed, and some streams take no cancellation.
  if (closes() || lane.kind == stream_operation::teardown || !lane.signal.has_handler()) {
    closed_by_limit_ = true;
    close_transport();
  } else {
    cancel(way);
  }
}

void stream_guard::cancel(direction way) {
  repeats_[static_cast<std::size_t>(way)].advance(now(), core().clock().is_virtual());
  of(way).signal.emit(asio::cancellation_type::terminal);
}

}  // namespace tickwheel::detail
