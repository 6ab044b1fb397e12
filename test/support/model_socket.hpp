#pragma once

// A TCP connection as two kernels show it to their programs, with no real time in it.

#include <tickwheel/detail/stream/send_queue.hpp>

#include "support/fixture.hpp"

struct kernel_buffers {
  std::size_t send;
  std::size_t receive;
  std::size_t step;  ///< The receiver asks for more once it has this much new room.
};

/// One direction: the sender's queue, and the receiver's buffer.
class model_pipe {
 public:
  explicit model_pipe(const kernel_buffers& sizes) noexcept
      : sizes_(sizes), window_(sizes.receive) {}

  /// Each returns how many bytes it moved.
  std::size_t put(std::size_t most) noexcept {
    const std::size_t size = std::min(most, sizes_.send - queued_);
    queued_ += size;
    transmit();
    return size;
  }

  std::size_t take(std::size_t most) noexcept {
    const std::size_t size = std::min(most, received_);
    received_ -= size;
    const std::size_t room = sizes_.receive - received_;
    if (room - window_ >= sizes_.step || received_ == 0) window_ = room;
    transmit();
    return size;
  }

  /// A writer that has blocked is woken only once a third of its queue is free.
  [[nodiscard]] bool wakes_writer() const noexcept { return queued_ <= sizes_.send * 2 / 3; }
  [[nodiscard]] std::size_t queued() const noexcept { return queued_; }
  [[nodiscard]] std::size_t received() const noexcept { return received_; }
  [[nodiscard]] const kernel_buffers& sizes() const noexcept { return sizes_; }

 private:
  void transmit() noexcept {
    const std::size_t size = std::min(queued_, window_);
    queued_ -= size;
    window_ -= size;
    received_ += size;
  }

  kernel_buffers sizes_;
  std::size_t window_;
  std::size_t queued_ = 0;
  std::size_t received_ = 0;
};

/// Our end. As on Asio's reactor, an operation is tried at once. If it blocks, or the last write
/// filled the queue, it is tried in the pass after a poll has found it ready.
class model_socket {
 public:
  using executor_type = asio::any_io_executor;

  model_socket(executor_type ex, const kernel_buffers& sizes)
      : incoming(sizes), outgoing(sizes), executor_(std::move(ex)) {}

  [[nodiscard]] executor_type get_executor() const noexcept { return executor_; }

  template <class Handler>
  void async_read_some(asio::mutable_buffer into, Handler handler) {
    start(reading_, true, [this, into] { return incoming.take(into.size()); }, std::move(handler));
  }

  template <class Handler>
  void async_write_some(asio::const_buffer from, Handler handler) {
    const auto attempt = [this, from] {
      const std::size_t size = outgoing.put(from.size());
      filled_ = size < from.size();
      return size;
    };
    start(writing_, !filled_ || outgoing.wakes_writer(), attempt, std::move(handler));
  }

  /// What the reactor does in each pass.
  void poll() {
    if (incoming.received() != 0) wake(reading_);
    if (outgoing.wakes_writer()) wake(writing_);
  }

  void close() {
    open_ = false;
    wake(reading_);
    wake(writing_);
  }

  std::size_t available(error_code& /*ec*/) {
    ++questions;
    return incoming.received();
  }

  // Linux reports twice what the buffer is sure to hold.
  void get_option(asio::socket_base::receive_buffer_size& size, error_code& /*ec*/) const {
    size = static_cast<int>(2 * incoming.sizes().receive);
  }

  friend std::optional<detail::queue_sample> sample_send_queue(model_socket& self) noexcept {
    ++self.questions;
    if (!self.tells_queue) return std::nullopt;
    return detail::queue_sample{self.outgoing.queued(), self.outgoing.queued() != 0};
  }

  model_pipe incoming;
  model_pipe outgoing;
  bool tells_queue = true;  ///< As Linux does.
  int questions = 0;        ///< The system calls that the limits would have made.

 private:
  template <class Attempt, class Handler>
  void start(std::function<void()>& blocked, bool at_once, Attempt attempt, Handler handler) {
    if (const std::size_t size = at_once ? attempt() : 0; size != 0) {
      return asio::post(executor_, asio::append(std::move(handler), error_code(), size));
    }
    blocked = [this, attempt, kept = std::make_shared<Handler>(std::move(handler))] {
      std::move (*kept)(open_ ? ok : aborted, open_ ? attempt() : std::size_t{0});
    };
  }

  void wake(std::function<void()>& blocked) {
    if (blocked) asio::post(executor_, std::exchange(blocked, nullptr));
  }

  executor_type executor_;
  std::function<void()> reading_;
  std::function<void()> writing_;
  bool open_ = true;
  bool filled_ = false;
};
