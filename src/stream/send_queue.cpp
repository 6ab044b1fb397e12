#include <tickwheel/detail/stream/send_queue.hpp>

namespace tickwheel::detail {

bool send_queue::note_sample(const queue_sample& sample, bool writing) noexcept {
  // The queue may hold more than we counted: earlier data, TLS framing, the kernel's own overhead,
  // or the bytes of a write whose handler has yet to run.
  const std::uint64_t taken = queued_ - std::min<std::uint64_t>(queued_, sample.bytes);
  if (writing) note_growth(sample.bytes);
  queued_ = sample.bytes;

  credit_ += taken;
  const std::uint64_t since_restart = credit_ - std::min(credit_, std::exchange(earlier_, 0));
  credit_ = std::max(since_restart, std::min<std::uint64_t>(credit_, sample.unseen));

  in_use_ = writing || sample.bytes != 0;
  new_write_ = false;
  stuck_ = taken == 0 && sample.bytes != 0;
  return taken != 0;
}

void send_queue::note_growth(std::size_t bytes) noexcept {
  if (bytes > queued_) seen_early_ += bytes - std::exchange(queued_, bytes);
}

void send_queue::restart_credit(std::uint64_t spent) noexcept {
  credit_ -= std::min(credit_, spent);
  earlier_ = credit_ + queued_;
}

}  // namespace tickwheel::detail
