#include <tickwheel/idle_reaper.hpp>

#include "support/fixture.hpp"

#include <deque>

BOOST_AUTO_TEST_SUITE(idle_reaper_tests)

namespace {

struct reaping : virtual_context {
  using virtual_context::virtual_context;

  /// Logs `time name reason[ first][ closing]`, and drops the watch when told to close.
  idle_watch& add(const std::string& name, bool closes = true) {
    idle_watch& watch = watches.emplace_back();
    watch = reaper->watch([this, name, closes, &watch](idle_event event) {
      const std::array reasons{"reader", "writer", "all", "lifetime", "evicted"};
      log.push_back(std::to_string(elapsed_ms()) + " " + name + " " +
                    reasons.at(static_cast<std::size_t>(event.reason)) +
                    (event.first ? " first" : "") + (event.closing ? " closing" : ""));
      if (event.closing && closes) watch.reset();
    });
    return watch;
  }

  std::optional<idle_reaper> reaper{std::in_place, io, reaper_limits{}};
  std::deque<idle_watch> watches;
  strings log;
};

/// Connections with a read pending that touches their watch.
struct clients {
  struct connection {
    std::pair<tcp::socket, tcp::socket> sockets;
    idle_watch watch;
  };

  clients(idle_reaper& reaper, int count) {
    for (int i = 0; i < count; ++i) {
      connection& c = all.emplace_back(connection{socket_pair(reaper.get_executor()), {}});
      c.sockets.first.async_wait(tcp::socket::wait_read, [&c](error_code ec) {
        if (!ec) c.watch.touch_read();
      });
    }
    for (connection& c : all) {
      c.watch = reaper.watch([this, &c](idle_event) {
        ++closed;
        c.watch.reset();
      });
    }
  }

  void all_but_one_send() {
    for (std::size_t i = 1; i < all.size(); ++i) all[i].sockets.second.send(asio::buffer("x", 1));
  }

  std::deque<connection> all;
  int closed = 0;
};

/// Starts a watch that only its own callback owns.
std::weak_ptr<idle_watch> self_owned(idle_reaper& reaper, const asio::any_io_executor& ex) {
  const auto watch = std::make_shared<idle_watch>();
  *watch = reaper.watch(ex, [watch](idle_event) {});
  return watch;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(reaping_suite, reaping)

BOOST_AUTO_TEST_CASE(each_kind_of_idleness_repeats_and_flags_the_first) {
  reaper->set_limits({.reader_idle = 300ms, .writer_idle = 500ms, .all_idle = 700ms});
  idle_watch& watch = add("a", false);
  pass(100ms);
  watch.touch_write();
  pass(550ms);
  watch.touch_read();
  pass(750ms);
  CHECK_EACH(log, (strings{"300 a reader first closing", "600 a writer first",
                           "600 a reader closing", "950 a reader first closing", "1100 a writer",
                           "1250 a reader closing", "1350 a all first closing"}));
}

BOOST_AUTO_TEST_CASE(ping_then_close) {
  reaper->set_limits({.reader_idle = 1s, .warnings = 1});
  add("mute");
  idle_watch& answers = add("alive");
  pass(1200ms);
  answers.touch_read();
  run();
  CHECK_EACH(
      log, (strings{"1000 mute reader first", "1000 alive reader first", "2000 mute reader closing",
                    "2200 alive reader first", "3200 alive reader closing"}));
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(without_repeat_an_event_needs_new_activity) {
  reaper->set_limits({.all_idle = 100ms, .repeat = false});
  idle_watch& watch = add("a", false);
  pass(1050ms);
  watch.touch();
  pass(1s);
  CHECK_EACH(log, (strings{"100 a all first closing", "1150 a all first closing"}));
}

BOOST_AUTO_TEST_CASE(the_lifetime_ends_an_active_connection) {
  reaper->set_limits({.all_idle = 100ms, .max_lifetime = 1s});
  idle_watch& watch = add("a", false);
  for (int i = 0; i < 30; ++i, pass(50ms)) watch.touch();
  CHECK_EACH(log, strings{"1000 a lifetime first closing"});
  BOOST_TEST(!watch.active());
  BOOST_TEST(reaper->size() == 0U);
}

BOOST_AUTO_TEST_CASE(the_longest_silent_is_evicted) {
  reaper->set_limits({.max_connections = 3});
  for (const char* name : {"a", "b", "c"}) add(name);
  for (const std::size_t i : {2U, 1U, 0U, 2U}) {
    pass(1ms);
    watches[i].touch_read();
  }
  pass(1ms);
  add("d");
  poll();
  reaper->set_limits({.max_connections = 1});
  poll();
  CHECK_EACH(log, (strings{"5 b evicted first closing", "5 a evicted first closing",
                           "5 c evicted first closing"}));
}

BOOST_AUTO_TEST_CASE(our_own_writes_do_not_save_a_silent_peer_from_eviction) {
  reaper->set_limits({.max_connections = 2});
  idle_watch& live = add("live");
  idle_watch& dead = add("dead");
  pass(1ms);
  live.touch_read();
  pass(1ms);
  dead.touch_write();
  pass(1ms);
  add("new");
  poll();
  CHECK_EACH(log, strings{"3 dead evicted first closing"});
}

BOOST_AUTO_TEST_CASE(a_cap_that_is_set_later_evicts_the_longest_silent_of_all) {
  for (int i = 0; i < 500; ++i) add("active");
  idle_watch& silent = add("silent");
  pass(1ms);
  for (idle_watch& watch : watches) {
    if (&watch != &silent) watch.touch();
  }
  reaper->set_limits({.max_connections = 500});
  poll();
  CHECK_EACH(log, strings{"1 silent evicted first closing"});
}

BOOST_AUTO_TEST_CASE(eviction_ends_although_all_are_touched_between_its_slices) {
  for (int i = 0; i < 2000; ++i) add("active");
  reaper->set_limits({.max_connections = 1990});
  for (int handlers = 0; handlers < 200; ++handlers) {
    wheel.advance(1us);
    for (idle_watch& watch : watches) watch.touch();
    io.poll_one();
  }
  BOOST_TEST(reaper->size() == 1990U);
}

BOOST_AUTO_TEST_CASE(limits_can_be_shortened_and_lengthened_for_everyone) {
  reaper->set_limits({.all_idle = 1s});
  for (int i = 0; i < 1000; ++i) add("old");
  reaper->set_limits({.all_idle = 1h});
  advance(10s);
  add("new");
  reaper->set_limits({.all_idle = 5s});
  BOOST_CHECK(reaper->limits().all_idle == 5s);
  run();
  BOOST_TEST(std::ranges::count(log, "10000 old all first closing") == 1000);
  BOOST_TEST(log.back() == "15000 new all first closing");
  CHECK_THROWS_WITH(reaper->set_limits({.writer_idle = -1s}), std::invalid_argument, "writer_idle");
}

BOOST_AUTO_TEST_CASE(closes_are_spaced_out_and_a_touch_in_line_saves) {
  reaper->set_limits({.reader_idle = 1s, .max_closes_per_second = 10});
  for (const char* name : {"a", "b", "c", "d"}) add(name);
  pass(1150ms);
  watches[2].touch_read();
  run();
  CHECK_EACH(log, (strings{"1000 a reader first closing", "1100 b reader first closing",
                           "1200 d reader first closing", "2150 c reader first closing"}));
}

BOOST_AUTO_TEST_CASE(a_rate_finer_than_the_tick_is_kept) {
  reaper->set_limits({.all_idle = 1s, .max_closes_per_second = 5000});
  for (int i = 0; i < 2000; ++i) add("a");
  pass(1200ms);
  BOOST_TEST(log.size() == 1001U);
}

BOOST_AUTO_TEST_CASE(heartbeats_go_on_while_waiting_to_close) {
  reaper->set_limits({.reader_idle = 100ms, .writer_idle = 400ms, .max_closes_per_second = 1});
  add("a");
  add("b");
  run();
  CHECK_EACH(log, (strings{"100 a reader first closing", "400 b writer first", "800 b writer",
                           "1100 b reader first closing"}));
}

BOOST_AUTO_TEST_CASE(a_callback_runs_on_its_executor_and_not_after_a_drop_or_touch) {
  reaper->set_limits({.all_idle = 1s});
  asio::io_context other;
  numbers called;
  for (int i = 0; i < 3; ++i) {
    watches.push_back(
        reaper->watch(other.get_executor(), [&, i](idle_event) { called.push_back(i); }));
  }
  pass(1s);
  BOOST_TEST(called.empty());
  watches[0].reset();
  watches[1].touch();
  other.poll();
  CHECK_EACH(called, numbers{2});
  watches.clear();
}

BOOST_AUTO_TEST_CASE(a_watch_keeps_its_own_context_running_until_it_ends) {
  reaper->set_limits({.max_lifetime = 1s});
  asio::io_context other;
  const idle_watch watch =
      reaper->watch(other.get_executor(), [&](idle_event) { log.emplace_back("called"); });
  other.poll();
  BOOST_TEST(!other.stopped());
  run();
  other.run();
  CHECK_EACH(log, strings{"called"});
  BOOST_TEST(!asio::has_service<wheel_timer_service>(other));
}

BOOST_AUTO_TEST_CASE(after_a_stall_waiting_reads_are_seen_first) {
  reaper->set_limits({.reader_idle = 1s});
  clients crowd(*reaper, 450);
  poll();
  asio::post(io, [&] {
    wheel.advance(5s);
    crowd.all_but_one_send();
  });
  poll();
  BOOST_TEST(crowd.closed == 1);
}

BOOST_AUTO_TEST_CASE(after_a_stall_a_long_backlog_is_seen_too) {
  reaper->set_limits({.reader_idle = 1s});
  for (int i = 0; i < 10'000; ++i) add("a");
  poll();
  wheel.advance(5s);
  // As the reactor would report them, 128 a pass; the first to be judged are the last to be seen.
  std::size_t unseen = watches.size();
  const std::function<void()> reactor_pass = [&] {
    for (int i = 0; i < 128 && unseen != 0; ++i) {
      --unseen;
      watches[unseen].touch_read();
    }
    if (unseen != 0) asio::post(io, reactor_pass);
  };
  asio::post(io, reactor_pass);
  poll();
  BOOST_TEST(log.size() == 0U);
}

BOOST_AUTO_TEST_CASE(catching_up_holds_back_no_heartbeat) {
  reaper->set_limits({.reader_idle = 1s, .writer_idle = 2s});
  for (int i = 0; i < 2; ++i) add(std::to_string(i));
  poll();
  advance(5s);
  CHECK_EACH(log, (strings{"5000 0 writer first", "5000 1 writer first",
                           "5000 0 reader first closing", "5000 1 reader first closing"}));
}

BOOST_AUTO_TEST_CASE(after_a_real_stall_too) {
  asio::io_context real;
  idle_reaper real_reaper(real, {});
  clients crowd(real_reaper, 450);
  for (auto& connection : crowd.all) connection.watch.touch();
  real_reaper.set_limits({.reader_idle = 500ms});
  real.poll();
  std::this_thread::sleep_for(550ms);
  crowd.all_but_one_send();
  while (crowd.closed == 0) real.run_one();
  real.poll();
  BOOST_TEST(crowd.closed == 1);
}

BOOST_AUTO_TEST_CASE(a_throwing_callback_keeps_its_watch) {
  reaper->set_limits({.all_idle = 1s});
  const idle_watch watch = reaper->watch([](idle_event) { throw std::runtime_error("callback"); });
  CHECK_THROWS_WITH(run(), std::runtime_error, "callback");
  CHECK_THROWS_WITH(run(), std::runtime_error, "callback");
  BOOST_TEST(elapsed_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(reaper_and_handles_may_move_or_end_in_any_order) {
  reaper->set_limits({.all_idle = 1s, .max_closes_per_second = 1});
  add("a");
  idle_watch moved = std::move(add("b"));
  {
    const idle_reaper other(std::move(*reaper));
    pass(1s);
  }
  moved.touch();
  BOOST_TEST(!moved.active());
  run();
  CHECK_EACH(log, strings{"1000 a all first closing"});
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_CASE(a_watch_lets_go_of_its_callback_however_it_ends) {
  const std::vector<std::function<void(idle_watch&)>> endings{
      [](idle_watch& watch) { watch.reset(); },
      [&](idle_watch&) { reaper->cancel(); },
      [&](idle_watch&) { reaper.reset(); },
      [&](idle_watch&) { *reaper = idle_reaper(io, {}); },
      [&](idle_watch&) { reaper->set_limits({.max_lifetime = 1ms}); },
      [&](idle_watch&) { add("newer"); }};
  for (const auto& end : endings) {
    reaper.emplace(io, reaper_limits{.max_connections = 1});
    const std::weak_ptr<idle_watch> watch = self_owned(*reaper, ex);
    pass(1ms);
    idle_watch* const handle = watch.lock().get();
    BOOST_TEST_REQUIRE(handle != nullptr);
    end(*handle);
    poll();
    BOOST_TEST(watch.expired());
  }
}

BOOST_AUTO_TEST_CASE(a_callback_is_let_go_although_an_event_is_on_its_way) {
  asio::io_context other;
  reaper->set_limits({.all_idle = 1s});
  const std::weak_ptr<idle_watch> watch = self_owned(*reaper, other.get_executor());
  pass(1s);
  reaper->cancel();
  BOOST_TEST(watch.expired());
  BOOST_TEST(other.run() == 1U);
}

BOOST_AUTO_TEST_CASE(a_callback_that_ends_its_watch_lasts_until_it_returns) {
  reaper->set_limits({.all_idle = 1s});
  auto owned = std::make_shared<idle_watch>();
  const std::weak_ptr<idle_watch> watch = owned;
  *owned = reaper->watch([&, owned](idle_event) {
    owned->reset();
    log.emplace_back(watch.expired() ? "gone" : "there");
  });
  owned.reset();
  run();
  CHECK_EACH(log, strings{"there"});
  BOOST_TEST(watch.expired());
}

BOOST_AUTO_TEST_CASE(a_callback_that_owns_the_reaper_too_goes_with_a_cancel_or_the_context) {
  for (const bool cancels : {true, false}) {
    std::optional<virtual_context> own(std::in_place);
    auto owned = std::make_shared<std::pair<idle_reaper, idle_watch>>(idle_reaper(own->io, {}),
                                                                      idle_watch());
    const std::weak_ptr<void> witness = owned;
    idle_reaper& inner = owned->first;
    owned->second = inner.watch(asio::make_strand(own->io), [owned](idle_event) {});
    owned.reset();
    if (cancels) {
      BOOST_TEST(inner.cancel() == 1U);
    } else {
      own.reset();
    }
    BOOST_TEST(witness.expired());
  }
}

BOOST_AUTO_TEST_CASE(a_watch_past_the_cap_is_refused) {
  reaping full({.max_pending = 1});
  full.add("a");
  BOOST_TEST(thrown_code([&] { full.add("b"); }) == error_code(error::too_many_timers));
  BOOST_TEST(full.reaper->size() == 1U);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_CASE(cancel_ends_every_watch_and_no_later_one, virtual_context) {
  idle_reaper reaper(io, {.max_lifetime = 1s});
  numbers called;
  const idle_watch first = reaper.watch([&](idle_event) { called.push_back(1); });
  BOOST_TEST(reaper.cancel() == 1U);
  const idle_watch second = reaper.watch([&](idle_event) { called.push_back(2); });
  run();
  BOOST_TEST(!first.active());
  CHECK_EACH(called, numbers{2});
}

BOOST_AUTO_TEST_SUITE_END()
