#pragma once

// Each method has its own loop and connections, and a turn is 100 requests on connections picked at
// random. Client and server share a thread, and only the server is timed.

#include "echo/sessions.hpp"
#include "support/paired.hpp"

#include <boost/asio/co_spawn.hpp>

#include <deque>

namespace bench {

/// A `Connection` has `stream` for the server, and `send()`, `receive()` and `hang_up()` for the
/// client.
template <class Connection>
class echo_server {
 public:
  template <class Start>
  void connect(Start start) {
    Connection& made = connections_.emplace_back(host_.io);
    order_.push_back(&made);
    asio::co_spawn(host_.io, start(made.stream, host_), [](const std::exception_ptr& failure) {
      if (failure) std::rethrow_exception(failure);
    });
    host_.io.poll();
  }

  ~echo_server() {
    for (Connection& each : connections_) each.hang_up();
    host_.io.run();
  }

  static constexpr std::size_t in_flight = 100;

  /// Returns the CPU time of one request.
  double take_turn() {
    double spent = 0;
    take_turn([&](auto serve) { spent = cpu_ns(serve); });
    return per(spent, in_flight);
  }

  /// Gives `measure` a function that does the server's part.
  template <class Measure>
  void take_turn(Measure measure) {
    if (next_ + in_flight > order_.size()) {
      std::ranges::shuffle(order_, random_);
      next_ = 0;
    }
    const auto batch =
        std::span(order_).subspan(std::exchange(next_, next_ + in_flight), in_flight);
    for (Connection* each : batch) each->send();
    const std::size_t goal = host_.served + in_flight;
    measure([&] {
      host_.io.poll();
      while (host_.served < goal) check(host_.io.run_one_for(5s) != 0, "the server answered");
    });
    for (Connection* each : batch) check(each->receive(), "the whole echo came back");
  }

 private:
  server host_;
  std::deque<Connection> connections_;
  std::vector<Connection*> order_;
  std::size_t next_ = 0;
  std::mt19937 random_{4};
};

template <template <class> class Connection, class Stream>
method serving(const char* name, std::size_t count, session (*start)(Stream&, server&)) {
  const auto running = std::make_shared<echo_server<Connection<Stream>>>();
  return {name, [running] { return running->take_turn(); }, count,
          [running, start] { running->connect(start); }};
}

}  // namespace bench
