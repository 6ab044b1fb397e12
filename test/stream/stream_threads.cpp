// `tcp_stream` on several threads and the real clock, with limits that race with its I/O.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/tcp_stream.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(stream_threads_tests)

namespace {

struct tally {
  std::atomic<int> echoes{0};
  std::atomic<int> cut_off{0};
  std::atomic<int> off_strand{0};
};

/// Echoes until one of its limits passes.
class echo_session : public std::enable_shared_from_this<echo_session> {
 public:
  echo_session(tcp::socket socket, const asio::strand<asio::io_context::executor_type>& strand,
               tally& counts)
      : counts_(counts), strand_(strand), stream_(std::move(socket)) {}

  void start(int kind, idle_reaper& reaper) {
    if (kind == 0) stream_.expires_after(20ms);
    if (kind == 1) stream_.set_idle(3ms);
    if (kind == 2) stream_.set_min_read_rate({.bytes_per_second = 1000, .grace = 5ms});
    if (kind == 3) {
      watch_ = reaper.watch(strand_, [self = shared_from_this()](idle_event) {
        self->reaped_ = true;
        self->stream_.close();
      });
      stream_.touch_on_progress(watch_);
    }
    read();
  }

 private:
  auto then(void (echo_session::*step)()) {
    return [self = shared_from_this(), step](error_code ec, std::size_t) {
      if (!self->strand_.running_in_this_thread()) ++self->counts_.off_strand;
      if (!ec) return std::invoke(step, *self);
      self->watch_.reset();
      if (self->reaped_ || ec == boost::beast::error::timeout || ec == error::too_slow) {
        ++self->counts_.cut_off;
      }
    };
  }

  void write() { stream_.async_write_some(asio::buffer(byte_), then(&echo_session::read)); }
  void read() { stream_.async_read_some(asio::buffer(byte_), then(&echo_session::write)); }

  tally& counts_;
  asio::strand<asio::io_context::executor_type> strand_;
  std::array<char, 1> byte_{};
  bool reaped_ = false;
  tcp_stream stream_;
  idle_watch watch_;
};

/// Pauses for longer and longer, until the server hangs up.
awaitable<void> slow_down(tcp::socket socket, tally& counts) {
  std::array<char, 1> byte{};
  error_code ec;
  for (nanoseconds pause = 10us; !ec; pause += pause / 4) {
    co_await socket.async_write_some(asio::buffer(byte), asio::redirect_error(use_awaitable, ec));
    co_await socket.async_read_some(asio::buffer(byte), asio::redirect_error(use_awaitable, ec));
    if (!ec) ++counts.echoes;
    co_await async_sleep(pause, use_awaitable);
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_kind_of_limit_ends_its_connection_once_and_on_its_strand) {
  constexpr int connections = 64;
  tally counts;
  asio::io_context io;
  idle_reaper reaper(io, {.reader_idle = 3ms});
  std::vector<std::weak_ptr<echo_session>> sessions;
  for (int i = 0; i < connections; ++i) {
    const auto strand = asio::make_strand(io);
    auto [ours, theirs] = socket_pair(strand);
    // The first byte is there before any limit starts.
    theirs.send(asio::buffer("x", 1));
    const auto session = std::make_shared<echo_session>(std::move(ours), strand, counts);
    sessions.push_back(session);
    asio::post(strand, [session, i, &reaper] { session->start(i % 4, reaper); });
    asio::co_spawn(asio::make_strand(io), slow_down(std::move(theirs), counts), &rethrow);
  }
  run_on_threads(io, 3);
  BOOST_TEST(counts.cut_off == connections);
  BOOST_TEST(counts.off_strand == 0);
  BOOST_TEST(counts.echoes != 0);
  BOOST_TEST(std::ranges::all_of(sessions, [](const auto& each) { return each.expired(); }));
}

BOOST_AUTO_TEST_CASE(a_handler_may_run_on_another_thread_while_the_streams_context_goes) {
  constexpr int rounds = 200;
  std::atomic<int> completed{0};
  std::array<char, 1> byte{};
  asio::thread_pool elsewhere(1);
  for (int i = 0; i < rounds; ++i) {
    asio::io_context own;
    auto [ours, theirs] = socket_pair(own.get_executor());
    tcp_stream stream(std::move(ours));
    stream.async_write_some(asio::buffer(byte),
                            asio::bind_executor(elsewhere, [&](error_code ec, std::size_t) {
                              completed += ec ? 0 : 1;
                            }));
    own.run();
  }
  elsewhere.join();
  BOOST_TEST(completed == rounds);
}

BOOST_AUTO_TEST_SUITE_END()
