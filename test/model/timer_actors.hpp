#pragma once

// Each actor does one random thing to its objects, and the same to the ledger.

#include "model/ledger.hpp"

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/idle_timer.hpp>
#include <tickwheel/wall_timer.hpp>
#include <tickwheel/wheel_ticker.hpp>
#include <tickwheel/wheel_timer.hpp>

namespace model {

class timer_actor {
 public:
  void act(world& w) {
    auto& timer = timers_.at(w.pick.below(timers_.size()));
    if (!timer) timer.emplace(w.some_executor());
    const nanoseconds delay = w.pick.delay();
    switch (w.pick.below(10)) {
      case 0:
        return expect(timer->cancel() == w.books.cancel(&timer), "cancel's count");
      case 1:
        return expect(timer->cancel_one() == w.books.cancel(&timer, 1), "cancel_one's count");
      case 2:
        w.books.cancel(&timer);
        return timer.reset();
      case 3:
        w.books.move(&timer, w.books.after(delay));
        return timer->reschedule_after(delay);
      case 4:
        return move_from_another(w, timer);
      case 5:
        return wait(w, timer);
      case 6:
        return emit();
      default:
        expect(timer->expires_after(delay) == w.books.cancel(&timer), "expires_after's count");
        expect(timer->expiry() == w.books.after(delay), "the expiry");
        wait(w, timer);
    }
  }

  void finish(world& w) {
    for (auto& timer : timers_) {
      w.books.cancel(&timer);
      timer.reset();
    }
  }

 private:
  void wait(world& w, std::optional<wheel_timer>& timer) {
    debt& owed = w.books.owe(&timer, timer.value().expiry());
    if (w.pick.below(3) != 0) return timer.value().async_wait(w.handler(owed));
    // Taking the slot cuts the previous wait loose from it.
    signalled_ = &owed;
    timer.value().async_wait(asio::bind_cancellation_slot(signal_.slot(), w.handler(owed)));
  }

  void emit() {
    if (signalled_ != nullptr && !signalled_->paid) signalled_->cancelled = true;
    signal_.emit(asio::cancellation_type::total);
  }

  void move_from_another(world& w, std::optional<wheel_timer>& to) {
    auto& from = timers_.at(w.pick.below(timers_.size()));
    if (!from || &from == &to) return;
    w.books.cancel(&to);
    w.books.each(&from, [&](debt& owed) { owed.owner = &to; });
    to = std::move(*from);
  }

  std::array<std::optional<wheel_timer>, 6> timers_;
  asio::cancellation_signal signal_;
  debt* signalled_ = nullptr;
};

class idle_actor {
 public:
  void act(world& w) {
    if (!idle_) {
      idle_.emplace(w.some_executor(), limit_);
      touched_ = w.wheel.now();
    }
    switch (w.pick.below(6)) {
      case 0:
        return expect(idle_->cancel() == w.books.cancel(this), "idle cancel's count");
      case 1:
        idle_->set_limit(limit_ = w.pick.delay());
        break;
      case 2:
        idle_->async_wait(w.handler(w.books.owe(this, {})));
        break;
      case 3:
        return finish(w);
      default:
        idle_->touch();
        touched_ = w.wheel.now();
    }
    w.books.move(this, detail::later_by(touched_, limit_));
  }

  void finish(world& w) {
    w.books.cancel(this);
    idle_.reset();
  }

 private:
  std::optional<idle_timer> idle_;
  nanoseconds limit_ = 5ms;
  time_point touched_;
};

/// Also steps the wall clock, which no other actor may notice.
class wall_actor {
 public:
  void act(world& w) {
    const nanoseconds delay = w.pick.positive_delay();
    if (!timer_) timer_.emplace(w.some_executor(), delay);
    switch (w.pick.below(8)) {
      case 0:
        return finish(w);
      case 1:
        w.wheel.step_wall_clock(delay);
        break;
      case 2:
        w.wheel.step_wall_clock(-delay);
        break;
      case 3:
        timer_ = wall_timer(std::move(*timer_));
        break;
      case 4:
        expect(timer_->expires_after(delay) == w.books.cancel(this), "the wall timer's count");
        break;
      default:
        timer_->async_wait(w.handler(w.books.owe(this, {})));
    }
    w.books.move(this, w.books.after(timer_->expiry() - w.wheel.wall_now()));
  }

  void finish(world& w) {
    w.books.cancel(this);
    timer_.reset();
  }

 private:
  std::optional<wall_timer> timer_;
};

class ticker_actor {
 public:
  void act(world& w) {
    if (!ticker_ || w.pick.below(4) == 0) {
      period_ = w.pick.positive_delay();
      if (!ticker_) ticker_.emplace(w.some_executor(), period_);
      ticker_->reset(period_);
      w.books.move(this, next_ = w.books.after(period_));
    }
    ticker_->async_wait([this, &w, &owed = w.books.owe(this, next_)](error_code ec) {
      w.books.pay(owed, !ec);
      if (ec) return;
      next_ += period_ * (1 + ((w.wheel.now() - next_) / period_));
      expect(ticker_.value().expiry() == next_, "the ticker's schedule");
      w.books.move(this, next_);
      w.act_inside();
    });
    if (w.pick.below(8) == 0) finish(w);
  }

  void finish(world& w) {
    w.books.cancel(this);
    ticker_.reset();
  }

 private:
  std::optional<wheel_ticker> ticker_;
  nanoseconds period_{};
  time_point next_;
};

}  // namespace model
