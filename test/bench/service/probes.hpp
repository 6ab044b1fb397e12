#pragma once

#include "support/asio_loop.hpp"

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include <pthread.h>

#include <algorithm>
#include <thread>

namespace bench {

/// Shows how long a busy loop keeps others waiting: a loopback client, and a short timer.
template <class Timer>
class probes {
  using tcp = asio::ip::tcp;

 public:
  explicit probes(asio::io_context& io) : io_(io), server_(io), timer_(io) {
    tcp::acceptor listener(io, {asio::ip::address_v4::loopback(), 0});
    client_.connect(listener.local_endpoint());
    listener.accept(server_);
    client_.set_option(tcp::no_delay(true));
    server_.set_option(tcp::no_delay(true));
  }

  /// Runs the loop on this thread until `finished()`. The loop must not run again afterwards.
  figures run_until(std::function<bool()> finished) {
    finished_ = std::move(finished);
    pthread_getcpuclockid(pthread_self(), &loop_clock_);
    io_.restart();
    echo();
    wait();
    {
      const std::jthread client([this] { ping(); });
      io_.run_for(20s);
      server_.close();
    }
    check(ended_ && round_trips_ != 0, "the load ended, and the socket was served");
    return {
        {"round_trip", worst_round_trip_}, {"held_cpu", worst_held_}, {"lateness", worst_late_}};
  }

 private:
  // A request carries the loop's CPU time at sending. What the loop burns before it answers is
  // its own doing, however the machine schedules the two threads.
  void ping() {
    for (error_code ec; !ec; std::this_thread::sleep_for(100us)) {
      const time_point start = steady::now();
      double stamp = read_clock_ns(loop_clock_);
      asio::write(client_, asio::buffer(&stamp, sizeof stamp), ec);
      asio::read(client_, asio::buffer(&stamp, sizeof stamp), ec);
      if (!ec) worst_round_trip_ = std::max(worst_round_trip_, to_ns(steady::now() - start));
    }
  }

  void echo() {
    asio::async_read(server_, asio::buffer(&stamp_, sizeof stamp_), [this](error_code ec, auto) {
      if (ec) return;
      worst_held_ = std::max(worst_held_, read_clock_ns(loop_clock_) - stamp_);
      asio::write(server_, asio::buffer(&stamp_, sizeof stamp_));
      ++round_trips_;
      // Stopping only here lets the last delayed request count.
      if (ended_) {
        io_.stop();
      } else {
        echo();
      }
    });
  }

  void wait() {
    timer_.expires_after(2ms);
    timer_.async_wait([this](error_code ec) {
      if (ec) return;
      worst_late_ = std::max(worst_late_, to_ns(steady::now() - timer_.expiry()));
      ended_ = finished_();
      if (!ended_) wait();
    });
  }

  asio::io_context& io_;
  asio::io_context client_io_;
  tcp::socket server_;
  tcp::socket client_{client_io_};
  Timer timer_;
  std::function<bool()> finished_;
  clockid_t loop_clock_{};
  bool ended_ = false;
  std::size_t round_trips_ = 0;
  double stamp_ = 0;
  double worst_round_trip_ = 0;
  double worst_held_ = 0;
  double worst_late_ = 0;
};

}  // namespace bench
