#pragma once

// Small differences on a noisy machine: the methods take many short turns in shuffled order, and
// each is compared with the bare program of its own round.

#include "support/harness.hpp"

#include <algorithm>
#include <random>

namespace bench {

struct method {
  std::string name;
  std::function<double()> take_turn;  ///< Returns the cost of one request.
  std::size_t connections = 0;
  std::function<void()> connect = [] {};  ///< Adds one.
};

/// The methods take turns at this too. Whichever went first would get the heap's leftovers.
inline void connect_all(std::vector<method>& methods, std::mt19937& random) {
  const std::size_t most = std::ranges::max(methods, {}, &method::connections).connections;
  for (std::size_t made = 0; made < most; ++made) {
    std::ranges::shuffle(methods, random);
    for (const method& each : methods) {
      if (made < each.connections) each.connect();
    }
  }
}

/// Gives the cost of the method named `bare`, and what each other one adds to it.
inline figures compare(std::vector<method> methods, std::size_t rounds, std::size_t warm_up) {
  std::mt19937 random(4);
  connect_all(methods, random);
  std::map<std::string, std::vector<double>> costs;
  for (std::size_t round = 0; round < warm_up + rounds; ++round) {
    std::ranges::shuffle(methods, random);
    for (const method& each : methods) {
      const double cost = each.take_turn();
      if (round >= warm_up) costs[each.name].push_back(cost);
    }
  }
  figures result{{"bare", quantile(costs["bare"], 0.5)}};
  for (const method& each : methods) {
    std::vector<double> added(rounds);
    std::ranges::transform(costs[each.name], costs["bare"], added.begin(), std::minus());
    if (each.name != "bare") result[each.name] = quantile(added, 0.5);
  }
  return result;
}

}  // namespace bench
