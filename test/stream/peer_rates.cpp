// Random peers against a minimum rate, on a model of the kernels' buffers and on real TCP.

#include <tickwheel/timed_stream.hpp>
#include <tickwheel/wheel_timer.hpp>

#include "support/model_socket.hpp"
#include "support/small_tcp.hpp"

#include <cmath>
#include <random>

BOOST_AUTO_TEST_SUITE(peer_rates_tests)

namespace {

using real_seconds = std::chrono::duration<double>;

constexpr std::size_t endless = std::size_t{1} << 50U;
constexpr std::size_t largest_chunk = std::size_t{1} << 23U;
constexpr auto grace = 4s;
constexpr unsigned seeds = 100;

nanoseconds in_ns(double seconds) { return duration_cast<nanoseconds>(real_seconds(seconds)); }

/// What is moved does not matter, so all trials use one buffer.
std::vector<char>& shared_data() {
  static std::vector<char> data(largest_chunk);
  return data;
}

struct scenario {
  bool download = true;
  kernel_buffers buffers{};
  double minimum = 0;                 ///< Bytes a second.
  double speed = 0;                   ///< The peer's, in multiples of the minimum.
  double gap = 0;                     ///< Seconds between the peer's reads or writes.
  double pass = 0;                    ///< Seconds, give or take a half. Zero: the loop is idle.
  std::size_t chunk = 65536;          ///< The most that one of our operations moves.
  std::vector<std::size_t> messages;  ///< The rate is set for each. An endless one follows.
  double pause = 0;                   ///< Seconds that we take between two messages.
  double idle = 0;                    ///< Seconds for the idle limits.

  /// A peer that is too slow has been found by then, twice over.
  [[nodiscard]] double length() const {
    const double head_start =
        real_seconds(grace).count() + (static_cast<double>(buffers.receive) / minimum);
    double total = 4 * head_start;
    for (const std::size_t size : messages) {
      total += pause + (static_cast<double>(size) / (minimum * speed));
    }
    return total;
  }
};

std::ostream& operator<<(std::ostream& out, const scenario& plan) {
  return out << (plan.download ? "download" : "upload") << " at " << plan.speed << " times "
             << plan.minimum << " B/s every " << plan.gap << " s; buffers " << plan.buffers.send
             << " and " << plan.buffers.receive << ", step " << plan.buffers.step << "; pass "
             << plan.pass << " s, chunk " << plan.chunk << ", " << plan.messages.size()
             << " messages";
}

struct modelled {
  modelled(const asio::any_io_executor& ex, const scenario& plan) : stream(ex, plan.buffers) {}

  void peer_reads(std::size_t size) {
    while (const std::size_t moved = stream.next_layer().outgoing.take(size)) size -= moved;
  }

  void peer_writes(std::size_t size) {
    while (const std::size_t moved = stream.next_layer().incoming.put(size)) size -= moved;
  }

  void poll() { stream.next_layer().poll(); }

  timed_stream<model_socket> stream;
};

/// A server that moves the messages of a scenario over a `Link`, and the peer at its other end.
template <class Link>
class trial : virtual_context {
 public:
  template <class Setting>
  trial(const scenario& plan, const Setting& setting)
      : plan_(plan), chunk_(plan.chunk), link_(ex, setting) {
    link_.stream.set_idle(in_ns(plan.idle));
    link_.stream.set_write_idle(in_ns(plan.idle));
    begin_message();
    if (plan.pass == 0) {
      run_idle();
    } else {
      asio::post(io, [this] { busy_pass(); });
      poll();
      if (plan.speed > 1) recover();
    }
    seconds = real_seconds(wheel.now() - start).count();
  }

  error_code verdict;
  double seconds = 0;
  std::size_t moved = 0;

 private:
  void begin_message() {
    left_ = begun_ < plan_.messages.size() ? plan_.messages[begun_++] : endless;
    const min_rate rate{.bytes_per_second = plan_.minimum, .grace = grace};
    plan_.download ? link_.stream.set_min_write_rate(rate) : link_.stream.set_min_read_rate(rate);
    transfer();
  }

  void transfer() {
    const auto done = [this](error_code ec, std::size_t size) {
      moved += size;
      left_ -= size;
      if (ec) {
        verdict = ec;
      } else if (left_ != 0) {
        transfer();
      } else {
        pause_.expires_after(in_ns(plan_.pause));
        pause_.async_wait([this](error_code) { begin_message(); });
      }
    };
    const auto buffer = asio::buffer(shared_data(), std::min(left_, chunk_));
    plan_.download ? link_.stream.async_write_some(buffer, done)
                   : link_.stream.async_read_some(buffer, done);
  }

  /// The peer saves nothing up for a time when it could not move its bytes.
  void let_peer_act() {
    const double waited = real_seconds(wheel.now() - peer_acted_).count();
    if (wheel.now() - peer_acted_ < in_ns(plan_.gap)) return;
    peer_acted_ = wheel.now();
    const auto size = static_cast<std::size_t>(std::ceil(waited * plan_.minimum * plan_.speed));
    plan_.download ? link_.peer_reads(size) : link_.peer_writes(size);
  }

  [[nodiscard]] bool over() const { return verdict || wheel.now() >= end_; }

  void run_idle() {
    while (!over()) {
      run_virtual_for(io, in_ns(plan_.gap));
      let_peer_act();
      link_.poll();
    }
  }

  /// The server catches up and waits for the peer, which shows any time that was wrongly counted.
  void recover() {
    chunk_ = largest_chunk;
    end_ += 2s;
    run_idle();
  }

  void busy_pass() {
    if (over()) return io.stop();
    wheel.advance(in_ns(plan_.pass * std::uniform_real_distribution(0.5, 1.5)(random_)));
    let_peer_act();
    asio::post(io, [this] { busy_pass(); });
    link_.poll();
  }

  const scenario& plan_;
  std::size_t chunk_;
  std::mt19937 random_{1};
  std::size_t begun_ = 0;
  std::size_t left_ = 0;
  steady_clock::time_point peer_acted_ = start;
  steady_clock::time_point end_ = start + in_ns(plan_.length());
  wheel_timer pause_{io};
  Link link_;
};

class dice {
 public:
  explicit dice(unsigned seed) : random_(seed) {}

  /// Each order of magnitude is as likely as any other.
  double between(double low, double high) { return low * std::pow(high / low, fraction()); }
  std::size_t size(double low, double high) { return static_cast<std::size_t>(between(low, high)); }
  bool one_in(unsigned count) { return random_() % count == 0; }

 private:
  double fraction() { return static_cast<double>(random_()) / std::mt19937::max(); }

  std::mt19937 random_;
};

scenario any_server(dice& pick, double speed) {
  scenario plan;
  plan.download = pick.one_in(2);
  plan.speed = speed;
  plan.buffers.send = pick.size(8e3, 4e6);
  plan.buffers.receive = pick.size(8e3, 6e6);
  const auto receive = static_cast<double>(plan.buffers.receive);
  plan.buffers.step = std::min(pick.size(receive / 16, receive), detail::largest_window_step / 2);
  plan.minimum = receive / pick.between(0.05, 60);
  plan.pause = pick.between(0.001, 1);
  for (auto count = pick.size(1, 6) - 1; count != 0; --count) {
    plan.messages.push_back(pick.size(receive / 20, receive * 2));
  }
  return plan;
}

/// However slow our loop, and however small our reads and writes.
scenario fast_peer(unsigned seed) {
  dice pick(seed);
  scenario plan = any_server(pick, pick.between(1.5, 40));
  const double shortest = plan.length() / 2000;  // Keeps the test quick.
  plan.pass = pick.one_in(4) ? 0 : pick.between(shortest, std::max(shortest, 0.2));
  // It cannot keep up its speed if it sleeps for longer than the buffers last.
  const auto room = static_cast<double>(plan.download ? plan.buffers.send : plan.buffers.receive);
  plan.gap = std::min(pick.between(shortest, 1), room / 4 / plan.minimum);
  const double smallest = plan.pass == 0 ? plan.minimum * plan.speed * shortest : 16;
  plan.chunk = std::min(pick.size(smallest, smallest * 1e4) + 1, largest_chunk);
  const double step_time = static_cast<double>(plan.buffers.step) / (plan.minimum * plan.speed);
  plan.idle = 1.5 * (step_time + plan.gap + (3 * plan.pass));
  return plan;
}

/// It has to keep us waiting: a peer that is ready whenever we are is never at fault.
scenario slow_peer(unsigned seed) {
  dice pick(seed);
  scenario plan = any_server(pick, pick.between(0.02, 0.4));
  plan.messages.resize(std::min<std::size_t>(plan.messages.size(), 1));
  plan.chunk = largest_chunk;
  plan.gap = pick.between(0.06, 2);
  const double rate = plan.minimum * plan.speed;
  double longest_pass = 0;
  if (plan.download) {
    longest_pass = static_cast<double>(plan.buffers.send) / 3 / rate / 12;
    plan.gap = std::min(plan.gap, longest_pass * 4);
  } else {
    plan.gap = std::min(plan.gap, static_cast<double>(plan.buffers.receive) / 4 / rate);
    longest_pass = plan.gap / 4;
  }
  plan.pass = pick.one_in(4) ? 0 : std::min(longest_pass, 0.2);
  return plan;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_peer_comfortably_above_the_minimum_is_never_cut_off) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const scenario plan = fast_peer(seed);
    const trial<modelled> result(plan, plan);
    BOOST_TEST(!result.verdict, plan << ": " << result.verdict.message());
    BOOST_TEST(result.moved != 0U, plan);
  }
}

BOOST_AUTO_TEST_CASE(a_peer_below_the_minimum_always_is) {
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const scenario plan = slow_peer(seed);
    const trial<modelled> result(plan, plan);
    BOOST_TEST(result.verdict == error_code(error::too_slow), plan);
    BOOST_TEST(result.seconds >= real_seconds(grace).count(), plan);
  }
}

#if defined(__linux__)
namespace {

struct over_tcp {
  over_tcp(const asio::any_io_executor& ex, int buffer_size) : peer(ex), stream(ex) {
    std::tie(stream.next_layer(), peer) = small_tcp_pair(ex, buffer_size);
    peer.non_blocking(true);
  }

  void peer_reads(std::size_t size) {
    std::string bytes;
    take_from(stream.next_layer(), peer, size, bytes);
  }

  void peer_writes(std::size_t size) {
    error_code full;
    peer.write_some(asio::buffer(std::string(size, 'x')), full);
  }

  void poll() { let_kernel_deliver(peer, stream.next_layer()); }

  tcp::socket peer;
  timed_stream<tcp::socket> stream;
};

/// What a real connection holds when it is full, and how much has to be read before it moves.
kernel_buffers measure(int buffer_size) {
  asio::io_context io;
  over_tcp link(io.get_executor(), buffer_size);
  tcp::socket& ours = link.stream.next_layer();
  const auto queued = [&] {
    return detail::platform::unsent_bytes(ours.native_handle()).value_or(0);
  };
  ours.non_blocking(true);
  const std::string data(65536, 'x');
  for (error_code full; !full; let_kernel_deliver(ours, link.peer)) {
    ours.write_some(asio::buffer(data), full);
  }
  kernel_buffers sizes{.send = queued(), .receive = link.peer.available(), .step = 0};
  for (; queued() == sizes.send; sizes.step += 1024) link.peer_reads(1024);
  return sizes;
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_model_agrees_with_tcp_on_loopback) {
  for (const int buffer_size : {16384, 65536}) {
    const kernel_buffers buffers = measure(buffer_size);
    for (unsigned choice = 0; choice < 8; ++choice) {
      const bool fast = (choice & 1U) != 0;
      const scenario plan{.download = (choice & 2U) != 0,
                          .buffers = buffers,
                          .minimum = static_cast<double>(buffers.receive) / 20,
                          .speed = fast ? 2 : 0.25,
                          .gap = 0.4,
                          .pass = (choice & 4U) != 0 ? 0.05 : 0,
                          .messages = {buffers.receive, buffers.send / 2},
                          .pause = 0.3};
      const trial<modelled> model(plan, plan);
      const trial<over_tcp> real(plan, buffer_size);
      BOOST_TEST_CONTEXT("buffers of " << buffer_size << ", choice " << choice) {
        BOOST_TEST(real.verdict == (fast ? ok : error::too_slow));
        BOOST_TEST(model.verdict == real.verdict);
        const auto roughly = boost::test_tools::tolerance(0.35);
        BOOST_TEST(model.seconds == real.seconds, roughly);
        BOOST_TEST(static_cast<double>(model.moved) == static_cast<double>(real.moved), roughly);
      }
    }
  }
}
#endif

BOOST_AUTO_TEST_SUITE_END()
