// What a stream's limits add to a whole request of a Beast server, over loopback, with a strand for
// each connection. Only the server's work is measured, its system calls included.
//
//   bench_requests                            CPU time, in paired turns
//   valgrind --tool=callgrind --instr-atstart=no bench_requests     a profile for each stream

#include "http/streams.hpp"
#include "support/paired.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>

#include <sys/resource.h>

#include <deque>
#include <span>

#if __has_include(<valgrind/callgrind.h>)
#include <valgrind/callgrind.h>
#endif

namespace bench {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

constexpr std::size_t turn = 50;
constexpr std::string_view request = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n";
constexpr std::string_view response = "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\nhello\n";

struct stream_kind {
  const char* name;
  void (*serve)(tcp::socket);
};

constexpr stream_kind bare{"bare", serve_bare};

// In pairs that are best compared with each other, for when not all fit at once.
constexpr std::array others{
    stream_kind{"tcp_stream", serve_tcp_stream}, stream_kind{"timed_stream", serve_timed_stream},
    stream_kind{"beast", serve_beast}, stream_kind{"replaced", serve_replaced},
    stream_kind{"floor", serve_floor}};

/// A server on a context of its own, and its clients.
class server {
 public:
  explicit server(const stream_kind& kind) : serve_(kind.serve) {}

  void connect() {
    tcp::socket& client = clients_.emplace_back(never_run_);
    client.connect(acceptor_.local_endpoint());
    // No port is then left in TIME_WAIT for the next run.
    client.set_option(tcp::socket::linger(true, 0));
    serve_(acceptor_.accept(asio::any_io_executor(asio::make_strand(io_))));
  }

  /// The next clients each send a request, and `run(work)` has the server answer them all.
  template <class Run>
  void take_turn(Run run) {
    for (std::size_t i = 0; i < turn; ++i) asio::write(client(i), asio::buffer(request));
    run([this] { io_.poll(); });
    for (std::size_t i = 0; i < turn; ++i) {
      // The kernel may have put off the delivery of a request.
      while (client(i).available() == 0) {
        check(!io_.stopped(), "the server keeps its connections");
        run([this] { io_.poll(); });
      }
      std::array<char, response.size()> reply{};
      asio::read(client(i), asio::buffer(reply));
      check(std::ranges::equal(reply, response), "each request gets its response");
    }
    first_ += turn;
  }

 private:
  tcp::socket& client(std::size_t i) { return clients_[(first_ + i) % clients_.size()]; }

  void (*serve_)(tcp::socket);
  asio::io_context io_{1};
  asio::io_context never_run_;
  tcp::acceptor acceptor_{never_run_, {asio::ip::address_v4::loopback(), 0}};
  std::deque<tcp::socket> clients_;
  std::size_t first_ = 0;
};

/// Raises the open-file limit as far as it goes, and returns how many servers of this size fit.
std::size_t servers_that_fit(std::size_t connections) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur / ((2 * connections) + 32);
}

method timed(const stream_kind& kind, std::size_t connections) {
  const auto own = std::make_shared<server>(kind);
  const auto take_turn = [own] {
    double total = 0;
    own->take_turn([&](auto work) { total += cpu_ns(work); });
    return per(total, turn);
  };
  return {kind.name, take_turn, connections, [own] { own->connect(); }};
}

/// The bare socket's ns for a request, and the percentage that each stream adds.
figures cpu_time(std::size_t connections) {
  const std::size_t room = servers_that_fit(connections);
  check(room >= 2, "the open-file limit leaves room for two servers");
  figures result;
  for (std::span<const stream_kind> rest = others; !rest.empty();) {
    const auto group = rest.first(std::min(room - 1, rest.size()));
    rest = rest.subspan(group.size());
    std::vector methods{timed(bare, connections)};
    for (const stream_kind& kind : group) methods.push_back(timed(kind, connections));
    const figures added = compare(std::move(methods), scaled(300), 10 + (2 * connections / turn));
    result.emplace(bare.name, added.at(bare.name));
    for (const stream_kind& kind : group) {
      result[kind.name] = 100 * added.at(kind.name) / added.at(bare.name);
    }
  }
  return result;
}

#if __has_include(<valgrind/callgrind.h>)

/// Has callgrind write a profile of the server's own work.
void profile(const stream_kind& kind, std::size_t connections) {
  constexpr std::size_t turns = 20;
  server own(kind);
  for (std::size_t i = 0; i < connections; ++i) own.connect();
  for (std::size_t i = 0; i < turns; ++i) own.take_turn([](auto work) { work(); });
  CALLGRIND_START_INSTRUMENTATION;
  CALLGRIND_TOGGLE_COLLECT;
  CALLGRIND_ZERO_STATS;
  for (std::size_t i = 0; i < turns; ++i) {
    own.take_turn([](auto work) {
      CALLGRIND_TOGGLE_COLLECT;
      work();
      CALLGRIND_TOGGLE_COLLECT;
    });
  }
  const std::string label = "requests/instructions/" + std::to_string(connections) + " " +
                            kind.name + " " + std::to_string(turns * turn);
  CALLGRIND_DUMP_STATS_AT(label.c_str());
  CALLGRIND_TOGGLE_COLLECT;
  CALLGRIND_STOP_INSTRUMENTATION;
}

figures instructions(std::size_t connections) {
  profile(bare, connections);
  for (const stream_kind& kind : others) profile(kind, connections);
  return {};
}

#endif

const suite registered([] {
#if __has_include(<valgrind/callgrind.h>)
  if (RUNNING_ON_VALGRIND != 0) return add("requests/instructions", 100, instructions, 1);
#endif
  add("requests/cpu", 100, cpu_time, 3);
  add("requests/cpu", 3000, cpu_time, 3);
});

}  // namespace
}  // namespace bench
