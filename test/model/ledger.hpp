#pragma once

#include "support/fixture.hpp"

#include <list>
#include <span>
#include <stdexcept>

namespace model {

using time_point = steady_clock::time_point;

inline void expect(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

/// The program's decisions, read from bytes. Once they run out, every answer is zero.
class choices {
 public:
  explicit choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  [[nodiscard]] bool exhausted() const { return bytes_.empty(); }

  std::size_t below(std::size_t bound) {
    if (exhausted()) return 0;
    const std::size_t byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte % bound;
  }

  nanoseconds positive_delay() {
    const std::array<nanoseconds, 6> units{137us, 1ms, 1ms, 16ms, 1s, 1h};
    const nanoseconds unit = units.at(below(units.size()));
    return unit * static_cast<int>(1 + below(16));
  }

  nanoseconds delay() {
    const std::array<nanoseconds, 4> extremes{0s, -1ms, nanoseconds::min(), nanoseconds::max()};
    const std::size_t pick = below(32);
    return pick < extremes.size() ? extremes.at(pick) : positive_delay();
  }

 private:
  std::span<const std::uint8_t> bytes_;
};

/// One completion that the library owes.
struct debt {
  const void* owner;
  time_point due;
  bool cancelled = false;
  bool paid = false;
};

/// The model: what is owed, to whom and when.
class ledger {
 public:
  explicit ledger(const wheel_timer_service& wheel) : wheel_(wheel), start_(wheel.now()) {}

  [[nodiscard]] time_point after(nanoseconds delay) const {
    return detail::later_by(wheel_.now(), delay);
  }

  /// The latest moment at which `due` may be delivered.
  [[nodiscard]] time_point tick_after(time_point due) const {
    if (due <= start_ || due == time_point::max()) return due;
    const nanoseconds tick = wheel_.options().tick;
    return detail::later_by(due, (tick - ((due - start_) % tick)) % tick);
  }

  debt& owe(const void* owner, time_point due) { return debts_.emplace_back(debt{owner, due}); }

  void pay(debt& owed, bool succeeded) {
    expect(!std::exchange(owed.paid, true), "exactly once");
    expect(succeeded != owed.cancelled, "cancel is final, and nothing else aborts");
    expect(!succeeded || wheel_.now() >= owed.due, "never early");
    ++payments;
  }

  /// Applies `action` to the owner's oldest live debts, and returns how many there were.
  template <std::invocable<debt&> Action>
  std::size_t each(const void* owner, Action action, std::size_t most = SIZE_MAX) {
    std::size_t count = 0;
    for (debt& owed : debts_) {
      if (owed.owner != owner || owed.paid || owed.cancelled || count == most) continue;
      action(owed);
      ++count;
    }
    return count;
  }

  std::size_t cancel(const void* owner, std::size_t most = SIZE_MAX) {
    return each(owner, [](debt& owed) { owed.cancelled = true; }, most);
  }

  /// For a cancellation that delivers nothing.
  std::size_t forgive(const void* owner) {
    return each(owner, [](debt& owed) { owed.paid = true; });
  }

  std::size_t move(const void* owner, time_point due) {
    return each(owner, [due](debt& owed) { owed.due = due; });
  }

  /// Precondition: everything that was ready has run.
  void audit() const {
    for (const debt& owed : debts_) {
      if (owed.paid) continue;
      expect(!owed.cancelled, "cancellation never waits for a tick");
      expect(tick_after(owed.due) > wheel_.now(), "late by at most a tick");
    }
  }

  std::size_t payments = 0;

 private:
  const wheel_timer_service& wheel_;
  time_point start_;
  std::list<debt> debts_;
};

/// What the actors share.
struct world : virtual_context {
  explicit world(choices source)
      : virtual_context(options_from(source)), pick(source), books(wheel) {}

  static wheel_options options_from(choices& source) {
    const std::array<nanoseconds, 3> ticks{1ms, 7ms, 10us};
    return {.tick = ticks.at(source.below(3)),
            .slots = std::size_t{2} << source.below(9),
            .single_threaded = source.below(2) == 0,
            .settle_time = 0s};
  }

  asio::any_io_executor some_executor() { return pick.below(3) == 0 ? strand : ex; }

  /// A handler that settles `owed`, and then acts from inside.
  auto handler(debt& owed) {
    return [this, &owed](error_code ec) {
      books.pay(owed, !ec);
      act_inside();
    };
  }

  choices pick;
  ledger books;
  asio::any_io_executor strand = asio::make_strand(io);
  std::function<void()> act_inside;
};

}  // namespace model
