#pragma once

#include "support/asio_loop.hpp"

#include <boost/asio/append.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/post.hpp>

#include <memory>
#include <utility>

namespace bench {

/// A stream with no system calls and with per-operation cancellation. It counts bytes, and copies
/// none. Writes complete at once; a read waits for `feed`.
class memory_stream {
 public:
  using executor_type = asio::any_io_executor;

  explicit memory_stream(asio::io_context& io) : executor_(io.get_executor()) {}

  [[nodiscard]] executor_type get_executor() const noexcept { return executor_; }

  void feed(std::size_t bytes) { finish_read({}, bytes); }
  std::size_t take_written() { return std::exchange(written_, 0); }
  void cancel() { finish_read(asio::error::operation_aborted, 0); }
  void close() { cancel(); }

  template <class Buffers, class Token>
  auto async_read_some(const Buffers& /*buffers*/, Token&& token) {
    return asio::async_initiate<Token, void(error_code, std::size_t)>(start_read{{this}}, token);
  }

  template <class Buffers, class Token>
  auto async_write_some(const Buffers& buffers, Token&& token) {
    return asio::async_initiate<Token, void(error_code, std::size_t)>(start_write{{this}}, token,
                                                                      asio::buffer_size(buffers));
  }

 private:
  struct pending_read {
    virtual ~pending_read() = default;
    virtual void complete(const executor_type& ex, error_code ec, std::size_t bytes) = 0;
  };

  template <class Handler>
  struct read_with final : pending_read {
    explicit read_with(Handler waiting) : handler(std::move(waiting)) {}

    void complete(const executor_type& ex, error_code ec, std::size_t bytes) override {
      asio::post(ex, asio::append(std::move(handler), ec, bytes));
    }

    Handler handler;
  };

  struct initiation {
    using executor_type = memory_stream::executor_type;
    [[nodiscard]] executor_type get_executor() const noexcept { return stream->executor_; }

    memory_stream* stream;
  };

  struct start_read : initiation {
    template <class Handler>
    void operator()(Handler handler) const {
      if (auto slot = asio::get_associated_cancellation_slot(handler); slot.is_connected()) {
        slot.assign([self = stream](asio::cancellation_type /*type*/) { self->cancel(); });
      }
      stream->read_ = std::make_unique<read_with<Handler>>(std::move(handler));
    }
  };

  struct start_write : initiation {
    template <class Handler>
    void operator()(Handler handler, std::size_t bytes) const {
      stream->written_ += bytes;
      asio::post(stream->executor_, asio::append(std::move(handler), error_code(), bytes));
    }
  };

  void finish_read(error_code ec, std::size_t bytes) {
    if (const auto read = std::move(read_)) read->complete(executor_, ec, bytes);
  }

  executor_type executor_;
  std::unique_ptr<pending_read> read_;
  std::size_t written_ = 0;
};

}  // namespace bench
