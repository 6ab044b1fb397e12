// A scheduler with many tasks lets threads that take turns at it buffer their changes. None of that
// may show.

#include <tickwheel/task_scheduler.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(many_producers_tests)

namespace {

constexpr std::size_t crowd_size = 1500;

/// A new thread's first call opens its buffer.
void on_new_thread(std::invocable auto work) { std::jthread(work).join(); }

std::vector<task_handle> add_crowd(task_scheduler& tasks, nanoseconds delay = 1h) {
  std::vector<task_handle> crowd(crowd_size);
  for (task_handle& each : crowd) each = tasks.schedule_after(delay, [] {});
  return crowd;
}

struct crowded : virtual_context {
  explicit crowded(wheel_options options = {.settle_time = 0s})
      : virtual_context(std::move(options)) {}
  crowded(const crowded&) = delete;
  crowded(crowded&&) = delete;
  crowded& operator=(const crowded&) = delete;
  crowded& operator=(crowded&&) = delete;
  ~crowded() { tasks.cancel(); }

  task_scheduler tasks{io};
  std::vector<task_handle> crowd = add_crowd(tasks);
};

/// Does random things to tasks, and knows what must come of them.
struct random_use : crowded {
  struct record {
    task_handle handle;
    std::int64_t due_ms = 0;
    bool cancelled = false;
    numbers ran_at;
  };

  void step() {
    const auto choice = random() % 100;
    const auto delay = static_cast<std::int64_t>(random() % 300) + 1;
    if (choice < 50 || records.empty()) {
      record& made = records.emplace_back();
      made.due_ms = elapsed_ms() + delay;
      made.handle = tasks.schedule_after(delay * 1ms, [this, &made] {
        made.ran_at.push_back(elapsed_ms());
        --live;
      });
      ++live;
      return;
    }
    // Mostly a recent one, which another thread's buffer may still hold.
    record& chosen = records[records.size() - 1 - (random() % std::min(records.size(), reach))];
    const bool is_pending = !chosen.cancelled && chosen.ran_at.empty();
    if (choice == 99) {
      expect(chosen.handle.reschedule_after(delay * 1ms) == is_pending);
      if (is_pending) chosen.due_ms = elapsed_ms() + delay;
    } else {
      expect(chosen.handle.cancel() == is_pending);
      chosen.cancelled = chosen.cancelled || is_pending;
      live -= is_pending ? 1 : 0;
      cancels += is_pending ? 1 : 0;
    }
    expect(chosen.handle.is_cancelled() == chosen.cancelled);
    expect(tasks.pending() == live && pending() == live && wheel.stats().cancelled == cancels);
  }

  void expect(bool holds) { surprises += holds ? 0 : 1; }

  std::size_t reach = 100;
  std::mt19937 random{31};
  std::deque<record> records;
  std::size_t live = crowd_size;
  std::size_t cancels = 0;
  int surprises = 0;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(every_answer_count_and_run_is_as_if_one_thread_did_it_all, random_use) {
  for (int turn = 0; turn < 300; ++turn) {
    on_new_thread([this] {
      for (auto steps = random() % 100; steps != 0; --steps) step();
    });
    if (random() % 4 == 0) pass((random() % 20) * 1ms);
  }
  pass(300ms);
  BOOST_TEST(surprises == 0);
  BOOST_TEST(std::ranges::all_of(records, [](const record& each) {
    return each.ran_at == (each.cancelled ? numbers() : numbers{each.due_ms});
  }));
  BOOST_TEST(pending() == crowd_size);
}

BOOST_FIXTURE_TEST_CASE(a_task_is_on_time_whether_due_before_the_next_tick_or_after, crowded) {
  numbers times;
  for (const auto delay : {100ms, 200ms}) {
    on_new_thread([&] {
      tasks.schedule_after(2h, [] {});
      tasks.schedule_after(delay, [&] { times.push_back(elapsed_ms()); });
    });
  }
  pass(200ms);
  CHECK_EACH(times, (numbers{100, 200}));
}

BOOST_FIXTURE_TEST_CASE(one_threads_equal_delays_run_in_order, crowded) {
  numbers order;
  numbers expected;
  tasks.schedule_after(1s, [] {});
  for (int turn = 0; turn < 10; ++turn) {
    on_new_thread([&] {
      for (int i = 0; i < 100; ++i) {
        const auto number = static_cast<std::int64_t>(expected.size());
        tasks.schedule_after(2s, [&order, number] { order.push_back(number); });
        expected.push_back(number);
      }
    });
  }
  advance(2s);
  CHECK_EACH(order, expected);
}

BOOST_FIXTURE_TEST_CASE(the_peak_counts_tasks_that_came_and_went, crowded) {
  on_new_thread([&] {
    std::array<task_handle, 20> some;
    for (task_handle& each : some) each = tasks.schedule_after(2h, [] {});
    for (const task_handle& each : some) each.cancel();
  });
  BOOST_TEST(wheel.stats().peak == crowd_size + 20);
  BOOST_TEST(pending() == crowd_size);
}

BOOST_FIXTURE_TEST_CASE(cancel_releases_the_captures_at_once, crowded) {
  const auto shared = std::make_shared<int>();
  numbers owners;
  on_new_thread([&] {
    for (int i = 0; i < 3; ++i) {
      const task_handle task = tasks.schedule_after(2h, [shared] {});
      task.cancel();
      owners.push_back(shared.use_count());
    }
  });
  CHECK_EACH(owners, (numbers{1, 1, 1}));
}

BOOST_FIXTURE_TEST_CASE(stop_and_the_description_know_of_every_task, crowded) {
  const auto change = [&](std::size_t first) {
    on_new_thread([&] {
      for (std::size_t i = 0; i < 10; ++i) tasks.schedule_after(2h, [] {});
      for (std::size_t i = 0; i < 3; ++i) crowd[first + i].cancel();
    });
  };
  change(0);
  BOOST_TEST(wheel.describe_pending().find(std::to_string(crowd_size + 7)) != std::string::npos);
  change(3);
  BOOST_TEST(tasks.stop().size() == crowd_size + 14);
  BOOST_TEST(pending() == 0U);
  BOOST_CHECK(thrown_code([&] { tasks.schedule_after(2h, [] {}); }) == error::stopped);
}

BOOST_AUTO_TEST_CASE(the_cap_stays_exact) {
  crowded capped({.max_pending = crowd_size + 5});
  std::size_t taken = 0;
  on_new_thread([&] {
    while (taken < 100 && !thrown_code([&] { capped.tasks.schedule_after(2h, [] {}); })) ++taken;
  });
  BOOST_TEST(taken == 5U);
}

BOOST_AUTO_TEST_CASE(cancelling_the_last_task_lets_run_return) {
  asio::io_context io;
  task_scheduler tasks(io);
  std::vector<task_handle> crowd = add_crowd(tasks);
  io.poll();
  on_new_thread([&] { crowd.push_back(tasks.schedule_after(2h, [] {})); });
  // Each leaves its buffer open and part full, and the last does the rest.
  for (int turn = 0; turn < 13; ++turn) {
    on_new_thread([&] {
      for (int i = 0; !crowd.empty() && (i < 30 || turn == 12); ++i, crowd.pop_back()) {
        crowd.back().cancel();
      }
    });
  }
  io.run_for(5s);
  BOOST_TEST(io.stopped());
}

BOOST_AUTO_TEST_CASE(shutdown_destroys_every_task_and_handles_outlive_it) {
  const auto shared = std::make_shared<int>();
  std::vector<task_handle> late(10);
  {
    asio::io_context io;
    const auto tasks = std::make_shared<task_scheduler>(io);
    tasks->set_background(true);
    add_crowd(*tasks);
    io.poll();
    on_new_thread([&] {
      for (task_handle& each : late) each = tasks->schedule_after(2h, [shared, tasks] {});
    });
  }
  BOOST_TEST(shared.use_count() == 1);
  BOOST_TEST(std::ranges::all_of(late, &task_handle::is_cancelled));
  BOOST_TEST(!late.back().cancel());
}

// Each task is cancelled by two threads, at about the time that it comes due.
BOOST_AUTO_TEST_CASE(of_a_run_and_two_cancels_exactly_one_wins) {
  constexpr std::size_t rounds = 20'000;
  std::vector<std::atomic<int>> winners(rounds);
  std::vector<task_handle> handles(rounds);
  std::atomic<std::size_t> made = 0;
  task_scheduler tasks(wheel_options{.tick = 200us});
  add_crowd(tasks);
  const auto cancel_behind = [&] {
    for (std::size_t i = 0; i < rounds; ++i) {
      while (made < std::min(i + 200, rounds)) std::this_thread::yield();
      if (i % 4 != 0 && handles[i].cancel()) ++winners[i];
    }
  };
  {
    const std::jthread first(cancel_behind);
    const std::jthread second(cancel_behind);
    for (std::size_t i = 0; i < rounds; made = ++i) {
      handles[i] = tasks.schedule_after((i % 50) * 40us, [&winners, i] { ++winners[i]; });
      if (i % 64 == 0) std::this_thread::yield();
    }
  }
  tasks.submit_after(3ms, [] {}).result.get();
  BOOST_TEST(std::ranges::all_of(winners, [](const auto& count) { return count == 1; }));
  BOOST_TEST(tasks.cancel() == crowd_size);
  BOOST_TEST(tasks.service().stats().pending == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
