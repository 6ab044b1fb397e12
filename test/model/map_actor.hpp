#pragma once

#include "model/ledger.hpp"

#include <tickwheel/expiring_map.hpp>

namespace model {

/// Each value is the debt that its expiry pays.
class map_actor {
 public:
  void act(world& w) {
    if (!map_) {
      map_.emplace(w.some_executor(), 1s, [&w](std::size_t /*key*/, debt* owed) {
        w.books.pay(*owed, true);
        w.act_inside();
      });
    }
    const std::size_t key = w.pick.below(entries_.size());
    auto& [owed, time_to_live] = entries_.at(key);
    const bool live = owed != nullptr && !owed->paid && w.wheel.now() < owed->due;
    expect(map_->contains(key) == live, "an entry is found exactly until it expires");
    switch (w.pick.below(6)) {
      case 0:
        expect(map_->touch(key) == live, "touch's answer");
        if (live) owed->due = w.books.after(time_to_live);
        break;
      case 1:
        expect(map_->take(key) == (live ? std::optional(owed) : std::nullopt), "take's answer");
        if (live) owed->paid = true;
        break;
      case 2: {
        const auto chosen = [&](std::size_t each, debt* /*value*/) { return each == key; };
        expect(map_->erase_if(chosen) == (live ? 1U : 0U), "erase_if's answer");
        if (live) owed->paid = true;
        break;
      }
      case 3:
        if (!live) owed = &w.books.owe(this, w.books.after(time_to_live = 1s));
        expect(*map_->find_or_emplace(key, live ? nullptr : owed) == owed,
               "find_or_emplace's answer");
        break;
      default:
        if (live) owed->paid = true;
        time_to_live = w.pick.delay();
        owed = &w.books.owe(this, w.books.after(time_to_live));
        map_->insert_or_assign(key, owed, time_to_live);
    }
  }

  void finish(world& w) {
    w.books.forgive(this);
    map_.reset();
  }

 private:
  std::optional<expiring_map<std::size_t, debt*>> map_;
  std::array<std::pair<debt*, nanoseconds>, 4> entries_{};
};

}  // namespace model
