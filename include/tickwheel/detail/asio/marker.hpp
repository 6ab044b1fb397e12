#pragma once

#include <tickwheel/detail/asio/arena.hpp>
#include <tickwheel/detail/asio/queue_executor.hpp>

#if defined(BOOST_ASIO_HAS_POSIX_STREAM_DESCRIPTOR) || defined(ASIO_HAS_POSIX_STREAM_DESCRIPTOR)
#include TICKWHEEL_ASIO_HEADER(bind_allocator.hpp)
#include TICKWHEEL_ASIO_HEADER(buffer.hpp)
#include TICKWHEEL_ASIO_HEADER(detail/select_interrupter.hpp)
#include TICKWHEEL_ASIO_HEADER(posix/basic_stream_descriptor.hpp)
#define TICKWHEEL_HAS_DESCRIPTORS
#endif

#include <cstdint>
#include <optional>

namespace tickwheel::detail {

/// Calls a function behind all I/O that is ready.
///
/// It is a descriptor of our own, which stands in the same line as the sockets once it is written
/// to. A completion port keeps its order, so there a post does the same. So it does on virtual
/// time, which moves only when nothing is ready.
class marker : pinned {
 public:
  using executor_type = queue_executor<arena::allocator<void>, true>;

  /// Opens the descriptor at once, since limits pass when descriptors have run out.
  marker(const executor_type& ex, [[maybe_unused]] bool is_virtual) : executor_(ex) {
#if defined(TICKWHEEL_HAS_DESCRIPTORS)
    if (!is_virtual) pipe_.emplace(ex);
#endif
  }

  /// For the child of a `fork`, which must not share the descriptor with its parent.
  void reopen() {
#if defined(TICKWHEEL_HAS_DESCRIPTORS)
    if (pipe_) pipe_.emplace(executor_);
#endif
  }

  /// One at a time.
  template <std::invocable Function>
  void send(Function arrived) noexcept {
#if defined(TICKWHEEL_HAS_DESCRIPTORS)
    if (pipe_) {
      pipe_->reader.async_read_some(
          asio::buffer(&received_, sizeof(received_)),
          asio::bind_allocator(asio::query(executor_, asio::execution::allocator),
                               [arrived](error_code /*ec*/, std::size_t /*size*/) { arrived(); }));
      return pipe_->ends.interrupt();
    }
#endif
    executor_.require(asio::execution::blocking_t::never_t()).execute(arrived);
  }

 private:
#if defined(TICKWHEEL_HAS_DESCRIPTORS)
  struct pipe : pinned {
    explicit pipe(const executor_type& ex) : reader(ex, ends.read_descriptor()) {}
    ~pipe() { reader.release(); }

    asio::detail::select_interrupter ends;  // An eventfd on Linux.
    asio::posix::basic_stream_descriptor<executor_type> reader;
  };

  std::optional<pipe> pipe_;
  std::uint64_t received_ = 0;
#endif
  executor_type executor_;
};

}  // namespace tickwheel::detail

#undef TICKWHEEL_HAS_DESCRIPTORS
