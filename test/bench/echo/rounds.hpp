#pragma once

// Methods take turns on the same connections, and each is compared with the bare server of its own
// round, so that drift cancels out. Client and server share a thread, and only the server is timed.

#include "echo/sessions.hpp"

#include <boost/asio/co_spawn.hpp>

#include <algorithm>
#include <deque>
#include <random>

namespace bench {

/// A `Connection` has `stream()` for the server, and `send()` and `receive()` for the client.
template <class Connection>
struct method {
  std::string name;
  session (*start)(Connection&, server&);
};

/// The methods that work on any stream.
template <class Connection>
std::vector<method<Connection>> common_methods() {
  return {
      {"bare", [](Connection& c, server& host) { return bare(c.stream(), host); }},
      {"race", [](Connection& c, server& host) { return racing_a_timer(c.stream(), host); }},
#if BOOST_VERSION >= 108600
      {"cancel_after",
       [](Connection& c, server& host) { return with_cancel_after(c.stream(), host); }},
#endif
      {"timeout", [](Connection& c, server& host) { return with_timeout(c.stream(), host); }},
      {"timed_stream",
       [](Connection& c, server& host) { return with_timed_stream(c.stream(), host); }},
      {"idle_reaper", [](Connection& c, server& host) { return with_reaper(c.stream(), host); }},
  };
}

/// One request on every connection. Returns the server's CPU time for each.
template <class Connection>
double serve_each_once(server& host, std::span<Connection* const> order) {
  constexpr std::size_t in_flight = 100;
  double spent = 0;
  for (std::size_t first = 0; first < order.size(); first += in_flight) {
    const auto batch = order.subspan(first, std::min(in_flight, order.size() - first));
    for (Connection* connection : batch) connection->send();
    const std::size_t goal = host.served + batch.size();
    spent += cpu_ns([&] {
      host.io.poll();
      while (host.served < goal) check(host.io.run_one_for(5s) != 0, "the server answered");
    });
    for (Connection* connection : batch) check(connection->receive(), "the whole echo came back");
  }
  return per(spent, order.size());
}

template <class Connection>
double take_turn(server& host, std::deque<Connection>& connections,
                 const method<Connection>& chosen, std::mt19937& random) {
  const auto open = std::make_shared<std::size_t>(connections.size());
  std::vector<Connection*> order;
  order.reserve(connections.size());
  for (Connection& connection : connections) {
    order.push_back(&connection);
    asio::co_spawn(host.io, chosen.start(connection, host),
                   [open](const std::exception_ptr& failure) {
                     if (failure) std::rethrow_exception(failure);
                     --*open;
                   });
  }
  host.io.poll();
  // The first request of a session pays for what it sets up lazily.
  serve_each_once<Connection>(host, order);
  // In any fixed order, a heap of equal timeouts would meet its best case.
  std::ranges::shuffle(order, random);
  const double cost = serve_each_once<Connection>(host, order);
  for (Connection& connection : connections) connection.stream().cancel();
  while (*open != 0) check(host.io.run_one_for(5s) != 0, "every session ended");
  return cost;
}

/// Gives each method's cost, its overhead over the bare server, and that overhead's quartile range.
template <class Connection>
figures compare(server& host, std::deque<Connection>& connections,
                const std::vector<method<Connection>>& methods, std::size_t rounds) {
  const auto work = asio::make_work_guard(host.io);
  std::mt19937 random(4);
  std::vector<method<Connection>> turns = methods;
  std::map<std::string, std::vector<double>> costs;
  for (std::size_t round = 0; round < rounds; ++round) {
    std::ranges::shuffle(turns, random);
    for (const auto& chosen : turns) {
      costs[chosen.name].push_back(take_turn(host, connections, chosen, random));
    }
  }

  figures result{{"connections", static_cast<double>(connections.size())}};
  for (const auto& each : methods) {
    std::vector<double> extra(rounds);
    std::ranges::transform(costs[each.name], costs["bare"], extra.begin(), std::minus());
    result[each.name] = quantile(costs[each.name], 0.5);
    result[each.name + "_overhead"] = quantile(extra, 0.5);
    result[each.name + "_spread"] = quantile(extra, 0.75) - quantile(extra, 0.25);
  }
  return result;
}

}  // namespace bench
