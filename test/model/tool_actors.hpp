#pragma once

#include "model/ledger.hpp"

#include <tickwheel/tickwheel.hpp>

#include <deque>

namespace model {

/// Races a sleep against each kind of limit.
class limit_actor {
 public:
  void act(world& w) {
    const nanoseconds work = w.pick.positive_delay();
    const nanoseconds limit = w.pick.positive_delay();
    const asio::any_io_executor ex = w.some_executor();
    switch (w.pick.below(5)) {
      case 0:
        return async_sleep(ex, work, timeout(limit, judge(w, work, limit, error::timeout)));
      case 1: {
        const auto stream = std::make_shared<timed_stream<slow_layer>>(slow_layer{ex, work});
        stream->set_read_idle(limit);
        return stream->async_read_some(asio::buffer(byte_),
                                       [stream, done = judge(w, work, limit, error::idle)](
                                           error_code ec, std::size_t) { done(ec); });
      }
      case 2:
        return async_sleep_until(
            ex, w.books.after(work),
            deadline(time_budget(ex, limit), judge(w, work, limit, error::timeout)));
      case 3:
        // Only the first attempt ever ends by itself.
        return async_hedge(
            ex,
            {.delay = w.pick.positive_delay(),
             .max_attempts = 3,
             .deadline = time_budget(ex, limit)},
            [=, done_at = w.books.after(work)](const attempt_info& info) {
              return async_sleep_until(ex, info.number == 1 ? done_at : time_point::max(),
                                       asio::deferred);
            },
            judge(w, work, limit, error::timeout));
      default:
        async_retry(
            ex, {.max_attempts = 1, .attempt_limit = limit},
            [=] { return async_sleep(ex, work, asio::deferred); },
            judge(w, work, limit, error::timeout));
    }
  }

  void finish(world& /*w*/) {}

 private:
  struct slow_layer {
    using executor_type = asio::any_io_executor;
    [[nodiscard]] executor_type get_executor() const { return executor; }

    template <class Handler>
    void async_read_some(asio::mutable_buffer /*into*/, Handler handler) {
      async_sleep(executor, takes, asio::append(std::move(handler), std::size_t{1}));
    }

    executor_type executor;
    nanoseconds takes;
  };

  std::function<void(error_code)> judge(world& w, nanoseconds work, nanoseconds limit,
                                        error_code cut) {
    const time_point done_at = w.books.after(work);
    const time_point cut_at = w.books.after(limit);
    return [&w, &owed = w.books.owe(this, std::min(done_at, cut_at)), done_at, cut_at,
            cut](error_code ec) {
      w.books.pay(owed, true);
      expect(!ec || ec == cut, "a limit names itself");
      expect(w.wheel.now() >= (ec ? cut_at : done_at), "neither side is early");
      w.act_inside();
    };
  }

  std::array<char, 1> byte_{};
};

class task_actor {
 public:
  void act(world& w) {
    if (!tasks_) tasks_.emplace(w.some_executor());
    const nanoseconds delay = w.pick.delay();
    const std::size_t action = handles_.empty() ? 2 : w.pick.below(4);
    if (action >= 2) {
      task_handle& handle = handles_.emplace_back();
      handle = tasks_->schedule_after(delay, [&w, &handle] {
        expect(w.books.each(&handle, [&](debt& owed) { w.books.pay(owed, true); }) == 1,
               "a task runs once");
        w.act_inside();
      });
      w.books.owe(&handle, w.books.after(delay));
      return;
    }
    const task_handle& handle =
        handles_[handles_.size() - 1 - w.pick.below(std::min<std::size_t>(8, handles_.size()))];
    if (action == 0)
      return expect(handle.cancel() == (w.books.forgive(&handle) == 1), "cancel's answer");
    // Only a running task can be rescheduled with nothing owed.
    const bool moved = handle.reschedule_after(delay);
    const bool owed = w.books.move(&handle, w.books.after(delay)) == 1;
    expect(moved || !owed, "a pending task can be rescheduled");
    if (moved && !owed) w.books.owe(&handle, w.books.after(delay));
  }

  void finish(world& w) {
    std::size_t unrun = 0;
    for (const task_handle& handle : handles_) unrun += w.books.forgive(&handle);
    expect(!tasks_ || tasks_->stop().size() == unrun, "stop returns what never ran");
  }

 private:
  std::optional<task_scheduler> tasks_;
  std::deque<task_handle> handles_;
};

class queue_actor {
 public:
  void act(world& w) {
    if (!queue_) queue_.emplace(w.some_executor());
    const time_point when = w.books.after(w.pick.delay());
    const std::size_t id =
        keys_.empty() ? 0 : keys_.size() - 1 - w.pick.below(std::min<std::size_t>(8, keys_.size()));
    switch (keys_.empty() ? 4 : w.pick.below(6)) {
      case 0:
        expect(queue_->erase(keys_[id]).has_value() == remove(id), "erase's answer");
        break;
      case 1:
        expect(queue_->reschedule_at(keys_[id], when) == remove(id), "reschedule's answer");
        if (queue_->expiry(keys_[id])) values_.emplace(when, id);
        break;
      case 2:
        took(w, queue_->try_pop());
        break;
      case 3:
        pop(w);
        break;
      default:
        values_.emplace(when, keys_.size());
        keys_.push_back(queue_->push_at(when, keys_.size()));
    }
    follow_the_first(w);
  }

  void finish(world& w) {
    w.books.cancel(this);
    queue_.reset();
  }

 private:
  bool remove(std::size_t id) {
    return std::erase_if(values_, [id](const auto& value) { return value.second == id; }) != 0;
  }

  void follow_the_first(world& w) {
    expect(queue_.value().size() == values_.size(), "the queue's size");
    w.books.move(this, values_.empty() ? time_point::max() : values_.begin()->first);
  }

  void took(world& w, std::optional<std::size_t> id) {
    const bool due = !values_.empty() && values_.begin()->first <= w.wheel.now();
    expect(due ? id == values_.begin()->second : !id, "values leave in order, when due");
    if (due) values_.erase(values_.begin());
  }

  void pop(world& w) {
    queue_.value().async_pop(
        [this, &w, &owed = w.books.owe(this, {})](error_code ec, std::size_t id) {
          w.books.pay(owed, !ec);
          if (ec) return;
          took(w, id);
          follow_the_first(w);
          w.act_inside();
        });
  }

  std::optional<delay_queue<std::size_t>> queue_;
  std::vector<delay_key> keys_;
  std::multimap<time_point, std::size_t> values_;
};

class reaper_actor {
 public:
  void act(world& w) {
    if (!reaper_) reaper_.emplace(w.io, reaper_limits{.reader_idle = limit_});
    connection& c = connections_.at(w.pick.below(connections_.size()));
    switch (c.watch.active() ? w.pick.below(4) : 4) {
      case 0:
        w.books.forgive(&c);
        c.watch.reset();
        break;
      case 1:
        reaper_->set_limits({.reader_idle = limit_ = w.pick.positive_delay()});
        break;
      case 4:
        w.books.owe(&c, {});
        c.watch = reaper_->watch(w.some_executor(), [&w, &c](idle_event) {
          expect(w.books.each(&c, [&](debt& owed) { w.books.pay(owed, true); }) == 1,
                 "no callback after a drop");
          c.watch.reset();
          w.act_inside();
        });
        [[fallthrough]];
      default:
        c.watch.touch_read();
        c.touched = w.wheel.now();
    }
    for (const connection& each : connections_) w.books.move(&each, each.touched + limit_);
  }

  void finish(world& w) {
    for (const connection& c : connections_) w.books.forgive(&c);
    reaper_.reset();
  }

 private:
  struct connection {
    idle_watch watch;
    time_point touched;
  };

  std::optional<idle_reaper> reaper_;
  std::array<connection, 4> connections_;
  nanoseconds limit_ = 20ms;
};

}  // namespace model
