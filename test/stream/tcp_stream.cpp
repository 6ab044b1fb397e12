// One script on Beast's stream and on ours. Beast's needs the real clock.

#include <tickwheel/tcp_stream.hpp>

#include "support/fixture.hpp"

#include <boost/beast/core/stream_traits.hpp>
#include <boost/beast/core/tcp_stream.hpp>

BOOST_AUTO_TEST_SUITE(tcp_stream_tests)

namespace {

namespace beast = boost::beast;

template <class Stream>
class script {
 public:
  strings transcript() {
    timeouts();
    pending_operations();
    ownership();
    connects();
    new_socket();
    return lines_;
  }

 private:
  void reconnect() {
    auto [local, remote] = socket_pair(io_.get_executor());
    local.set_option(tcp::socket::send_buffer_size(4096));
    stream_.emplace(std::move(local));
    peer_ = std::move(remote);
  }

  auto record(const std::string& what) {
    return [this, what](error_code ec, const auto&... /*rest*/) {
      lines_.push_back(what + ": " + ec.message());
    };
  }

  void read(const std::string& what) {
    stream_->async_read_some(asio::buffer(data_), record(what));
  }

  /// Operations that end together may do so in either order.
  void run() {
    const auto first = std::ssize(lines_);
    io_.restart();
    io_.run();
    std::sort(lines_.begin() + first, lines_.end());
    lines_.emplace_back(stream_ && stream_->socket().is_open() ? "open" : "closed");
  }

  void timeouts() {
    reconnect();
    stream_->expires_after(1h);
    peer_.send(asio::buffer("x", 1));
    read("in time");
    run();
    // An older Beast lets this write succeed.
    if constexpr (BOOST_VERSION >= 108600) {
      stream_->expires_after(-1s);
      stream_->async_write_some(asio::buffer("x", 1), record("late, but there is room"));
      lines_.emplace_back(stream_->socket().is_open() ? "open meanwhile" : "closed at once");
      run();
    }
    reconnect();
    stream_->expires_after(5ms);
    read("silent");
    run();
    stream_->expires_never();
    read("afterwards");
    run();
    reconnect();
    stream_->expires_at(steady_clock::now());
    stream_->async_read_some(asio::mutable_buffer(), record("empty and late"));
    run();
  }

  void pending_operations() {
    reconnect();
    stream_->expires_after(5ms);
    read("keeps its deadline");
    stream_->expires_never();
    stream_->async_read_some(asio::mutable_buffer(), record("empty beside it"));
    asio::async_write(*stream_, asio::buffer(large_), record("has none"));
    run();
    reconnect();
    read("gets none");
    stream_->expires_after(1ms);
    asio::steady_timer later(io_, 20ms);
    later.async_wait([this](error_code) { stream_->cancel(); });
    run();
    asio::cancellation_signal signal;
    stream_->expires_after(1h);
    stream_->async_read_some(asio::buffer(data_),
                             asio::bind_cancellation_slot(signal.slot(), record("emitted")));
    signal.emit(asio::cancellation_type::total);
    run();
  }

  void ownership() {
    static_assert(std::same_as<beast::lowest_layer_type<Stream>, Stream>);
    reconnect();
    Stream moved(std::move(*stream_));
    stream_->expires_never();  // Boost 1.91 leaves it expired.
    read("moved from");
    run();
    stream_.emplace(std::move(moved));
    read("released");
    const tcp::socket released = stream_->release_socket();
    run();
    lines_.emplace_back(released.is_open() ? "socket open" : "socket closed");
    reconnect();
    read("close_socket");
    beast::close_socket(*stream_);
    run();
    reconnect();
    read("destroyed");
    stream_.reset();
    run();
  }

  void connects() {
    tcp::acceptor acceptor(io_, {asio::ip::address_v4::loopback(), 0});
    const std::vector peers(2, acceptor.local_endpoint());
    const auto none = [](const error_code&, const tcp::endpoint&) { return false; };
    const auto attempt = [&](const std::function<void(Stream&)>& connect) {
      stream_.emplace(io_).expires_after(200ms);
      connect(*stream_);
      run();
    };
    attempt([&](Stream& s) { s.async_connect(peers[0], record("one")); });
    attempt([&](Stream& s) { s.async_connect(peers, record("range")); });
    attempt([&](Stream& s) { s.async_connect(peers, none, record("range, refusing")); });
    attempt([&](Stream& s) { s.async_connect(peers.begin(), peers.end(), record("iterators")); });
    attempt(
        [&](Stream& s) { s.async_connect(peers.begin(), peers.end(), none, record("refusing")); });
    attempt([&](Stream& s) {
      error_code ec;
      s.connect(peers[0]);
      BOOST_CHECK(s.connect(peers) == peers[0]);
      BOOST_CHECK(s.connect(peers.begin(), peers.end(), none, ec) == peers.end());
      record("synchronous")(ec);
    });
    // The backlog is now full, so nothing answers.
    acceptor.listen(0);
    attempt([&](Stream& s) { s.async_connect(peers, record("unanswered")); });
  }

  /// As a pool of streams does.
  void new_socket() {
    const auto strand = asio::make_strand(io_);
    for (const std::size_t size : {0U, 1U}) {
      auto [local, remote] = socket_pair(strand);
      stream_.emplace(io_).socket() = std::move(local);
      stream_->expires_after(-1s);
      stream_->async_read_some(asio::buffer(data_, size), [&](error_code ec, std::size_t) {
        record(strand.running_in_this_thread() ? "on the new strand" : "off it")(ec);
      });
      run();
    }
  }

  asio::io_context io_;
  tcp::socket peer_{io_};
  std::array<char, 8> data_{};
  std::vector<char> large_ = std::vector<char>(std::size_t{32} << 20U);
  strings lines_;
  std::optional<Stream> stream_;
};

}  // namespace

BOOST_AUTO_TEST_CASE(it_does_what_beasts_stream_does) {
  const strings ours = script<tcp_stream>().transcript();
  CHECK_EACH(ours, script<beast::tcp_stream>().transcript());
  const std::string timed_out = ": " + error_code(beast::error::timeout).message();
  BOOST_TEST(std::ranges::count_if(
                 ours, [&](const auto& line) { return line.ends_with(timed_out); }) >= 4);
}

BOOST_FIXTURE_TEST_CASE(with_a_default_token_every_form_of_connect_works, virtual_context) {
  const tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  const std::vector peers{acceptor.local_endpoint()};
  const auto none = [](const error_code&, const tcp::endpoint&) { return false; };
  asio::deferred_t::as_default_on_t<tcp_stream> stream(io);
  codes results;
  const auto finish = [&](auto connect) {
    std::move(connect)(note(results));
    io.restart();
    io.run();
  };
  finish(stream.async_connect(peers));
  finish(stream.async_connect(peers.begin(), peers.end()));
  finish(stream.async_connect(peers, none));
  CHECK_EACH(results, (codes{ok, ok, asio::error::not_found}));
}

BOOST_FIXTURE_TEST_CASE(overlapping_writes_succeed_and_an_idle_limit_closes, virtual_context) {
  auto [local, remote] = socket_pair(ex);
  auto stream = asio::deferred.as_default_on(tcp_stream(std::move(local)));
  codes results;
  std::array<char, 1> byte{};
  stream.set_idle(5s);
  for (int i = 0; i < 2; ++i) stream.async_write_some(asio::buffer(byte))(note(results));
  stream.async_read_some(asio::buffer(byte))(note(results));
  run();
  CHECK_EACH(results, (codes{ok, ok, beast::error::timeout}));
  BOOST_TEST((elapsed_ms() >= 5000 && !stream.socket().is_open()));
}

BOOST_FIXTURE_TEST_CASE(past_the_deadline_even_an_operation_that_need_not_wait_fails,
                        virtual_context) {
  const tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  codes results;
  std::array<char, 1> byte{};
  const std::vector<std::function<void(tcp_stream&)>> operations{
      [&](tcp_stream& s) { s.async_read_some(asio::buffer(byte), note(results)); },
      [&](tcp_stream& s) { s.async_write_some(asio::buffer(byte), note(results)); },
      [&](tcp_stream& s) {
        s.close();
        s.async_connect(acceptor.local_endpoint(), note(results));
      }};
  for (const auto& operation : operations) {
    auto [local, remote] = socket_pair(ex);
    remote.send(asio::buffer(byte));
    local.wait(tcp::socket::wait_read);
    tcp_stream stream(std::move(local));
    stream.expires_at(wheel.now());
    operation(stream);
    run();
    BOOST_TEST(!stream.socket().is_open());
  }
  CHECK_EACH(results, codes(3, beast::error::timeout));
}

BOOST_FIXTURE_TEST_CASE(a_limit_waits_for_the_strand_of_a_new_socket, virtual_context) {
  const auto strand = asio::make_strand(io);
  auto [local, remote] = socket_pair(strand);
  tcp_stream stream(io);
  stream.socket() = std::move(local);
  codes results;
  std::array<char, 1> byte{};
  stream.expires_after(1s);
  stream.async_read_some(asio::buffer(byte), note(results));
  bool open_while_busy = false;
  asio::post(strand, [&] {
    wheel.advance(1s);
    std::thread([this] { io.poll(); }).join();
    open_while_busy = stream.socket().is_open();
  });
  run();
  BOOST_TEST(open_while_busy);
  CHECK_EACH(results, codes{beast::error::timeout});
}

BOOST_FIXTURE_TEST_CASE(limits_and_references_to_the_socket_move_along, virtual_context) {
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  basic_stream<tcp, asio::io_context::executor_type> first(io);
  first.connect(acceptor.local_endpoint());
  first.expires_after(2s);
  first.set_min_read_rate({.bytes_per_second = 1, .grace = 1s});
  tcp_stream converted(std::move(first));
  const tcp::socket& socket = converted.socket();
  tcp_stream moved(std::move(converted));
  BOOST_TEST(&socket == &moved.socket());
  codes results;
  std::array<char, 1> byte{};
  moved.async_read_some(asio::buffer(byte), note(results));
  run();
  BOOST_TEST(elapsed_ms() == 1000);
  moved.set_min_read_rate({});
  moved.connect(acceptor.local_endpoint());
  moved.async_read_some(asio::buffer(byte), note(results));
  run();
  BOOST_TEST(elapsed_ms() == 2000);
  CHECK_EACH(results, (codes{error::too_slow, beast::error::timeout}));
}

BOOST_FIXTURE_TEST_CASE(a_peer_that_is_too_slow_loses_its_connection, virtual_context) {
  auto [local, remote] = socket_pair(ex);
  tcp_stream stream(std::move(local));
  codes results;
  std::array<char, 10> body{};
  stream.set_min_read_rate({.bytes_per_second = 2, .grace = 5s});
  remote.send(asio::buffer(body, 3));
  stream.socket().wait(tcp::socket::wait_read);
  asio::async_read(stream, asio::buffer(body), note(results));
  run();
  CHECK_EACH(results, codes{error::too_slow});
  BOOST_TEST(elapsed_ms() == 6500);
  BOOST_TEST(!stream.socket().is_open());
}

BOOST_AUTO_TEST_SUITE_END()
