#include <tickwheel/idle_reaper.hpp>
#include <tickwheel/virtual_clock.hpp>

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(idle_history_tests)

namespace {

struct two_reapers {
  explicit two_reapers(const reaper_limits& limits, bool share_clock = true)
      : there({.clock = share_clock ? clock : nullptr}),
        first(here.io, limits),
        second(there.io, limits) {}

  /// Logs `time reason[ closing]`, by the second context's clock.
  auto logger() {
    return [this](idle_event event) {
      const std::array reasons{" reader", " writer", " all", " lifetime", " evicted"};
      log.push_back(std::to_string(there.elapsed_ms()) +
                    reasons.at(static_cast<std::size_t>(event.reason)) +
                    (event.closing ? " closing" : ""));
    };
  }

  std::shared_ptr<virtual_clock> clock = std::make_shared<virtual_clock>();
  virtual_context here{{.clock = clock}};
  virtual_context there;
  idle_reaper first;
  idle_reaper second;
  strings log;
};

const reaper_limits each_once{
    .reader_idle = 50ms, .writer_idle = 60ms, .max_lifetime = 100ms, .repeat = false};

}  // namespace

BOOST_AUTO_TEST_CASE(age_and_silence_carry_over_and_the_time_on_the_way_counts) {
  two_reapers rig(each_once);
  idle_watch watch = rig.first.watch(rig.logger());
  run_virtual_for(rig.here.io, 10ms);
  watch.touch_read();
  run_virtual_for(rig.here.io, 10ms);
  watch.touch_write();
  idle_reaper& other_reaper = rig.second;
  const auto& executor = rig.there.ex;
  const auto callback = rig.logger();
  // [history]
  const tickwheel::idle_history history = watch.history();
  watch.reset();
  // [/history]
  run_virtual_for(rig.here.io, 10ms);
  // [go_on]
  watch = other_reaper.watch(executor, callback, history);
  // [/go_on]
  rig.there.run();
  CHECK_EACH(rig.log, (strings{"60 reader closing", "80 writer", "100 lifetime closing"}));
}

BOOST_AUTO_TEST_CASE(they_carry_over_to_another_clock) {
  two_reapers rig(each_once, false);
  rig.here.advance(1h);
  idle_watch watch = rig.first.watch(rig.logger());
  rig.here.advance(30ms);
  watch = rig.second.watch(rig.there.ex, rig.logger(), watch.history());
  rig.there.run();
  CHECK_EACH(rig.log, (strings{"20 reader closing", "30 writer", "70 lifetime closing"}));
}

BOOST_AUTO_TEST_CASE(a_warning_is_not_given_again) {
  two_reapers rig({.reader_idle = 50ms, .warnings = 1});
  idle_watch watch = rig.first.watch(rig.logger());
  run_virtual_for(rig.here.io, 70ms);
  watch = rig.second.watch(rig.there.ex, rig.logger(), watch.history());
  run_virtual_for(rig.here.io, 70ms);
  CHECK_EACH(rig.log, (strings{"50 reader", "100 reader closing"}));
}

BOOST_AUTO_TEST_CASE(an_evicted_watch_has_a_history_and_an_empty_one_is_new) {
  two_reapers rig({.reader_idle = 50ms, .max_connections = 1, .repeat = false});
  idle_watch oldest = rig.first.watch(rig.logger());
  run_virtual_for(rig.here.io, 10ms);
  idle_watch newer = rig.first.watch(rig.logger());
  run_virtual_for(rig.here.io, 10ms);
  newer.reset();
  const idle_watch ended = std::move(oldest);
  // The one with the history comes second, and is still the longest silent.
  const idle_watch fresh = rig.second.watch(rig.there.ex, rig.logger(), newer.history());
  const idle_watch moved = rig.second.watch(rig.there.ex, rig.logger(), ended.history());
  run_virtual_for(rig.here.io, 60ms);
  BOOST_TEST(fresh.active());
  CHECK_EACH(rig.log, (strings{"10 evicted closing", "20 evicted closing", "70 reader closing"}));
}

BOOST_AUTO_TEST_CASE(what_the_peer_sent_on_the_way_is_read_before_it_is_blamed) {
  two_reapers rig({.reader_idle = 50ms, .repeat = false});
  const idle_history history = rig.first.watch(rig.logger()).history();
  auto [socket, peer] = socket_pair(rig.there.ex);
  peer.send(asio::buffer("x", 1));
  socket.wait(tcp::socket::wait_read);
  const idle_watch other = rig.second.watch(rig.logger());
  run_virtual_for(rig.here.io, 60ms);
  idle_watch watch = rig.second.watch(rig.there.ex, rig.logger(), history);
  socket.async_wait(tcp::socket::wait_read, [&](error_code /*ec*/) { watch.touch_read(); });
  run_virtual_for(rig.here.io, 60ms);
  CHECK_EACH(rig.log, (strings{"50 reader closing", "110 reader closing"}));
}

BOOST_AUTO_TEST_SUITE_END()
