// The gateway example's logic, against a scripted backend.

#include "../examples/gateway/gateway.hpp"

#include "support/fixture.hpp"

BOOST_AUTO_TEST_SUITE(gateway_tests)

namespace {

struct gateway_rig : virtual_context {
  /// Logs the outcome with its time.
  void call(const std::string& text, nanoseconds allowed) {
    asio::co_spawn(io, front.call("user", text, time_budget(io, allowed)),
                   [this](const std::exception_ptr& e, const example::reply& answer) {
                     note_event(e ? thrown_code(e).to_string() : std::to_string(answer.status));
                   });
  }

  void note_event(const std::string& what) {
    log.push_back(std::to_string(elapsed_ms()) + " " + what);
  }

  /// The backend answers these ids after 10 ms, and no others.
  std::map<std::uint64_t, int> statuses;
  strings log;
  example::gateway front{ex, [this](const example::request& r) {
                           note_event("send " + std::to_string(r.time_left / 1ms));
                           if (!statuses.contains(r.id)) return;
                           async_sleep(ex, 10ms, [this, id = r.id](error_code) {
                             front.on_reply(id, {statuses[id], ""});
                           });
                         }};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_slow_call_is_hedged_and_an_overloaded_one_retried, gateway_rig) {
  statuses = {{2, 503}, {3, 200}};
  call("a", 2s);
  run_virtual_for(io, 1s);
  CHECK_EACH(log, (strings{"0 send 300", "50 send 250", "80 send 300", "90 200"}));
  BOOST_TEST(pending() == 1U);
  run_virtual_until(io, start + 30min - 1ms);
  BOOST_TEST(front.calls_by("user") == 1);
  run_virtual_for(io, 1ms);
  BOOST_TEST(front.calls_by("user") == 0);
}

BOOST_FIXTURE_TEST_CASE(no_call_outlasts_its_deadline_and_a_drain_waits_for_it, gateway_rig) {
  call("a", 400ms);
  run_virtual_for(io, 100ms);
  asio::co_spawn(io, front.drain(1s), [this](const std::exception_ptr&, bool drained) {
    note_event(drained ? "drained" : "cut off");
  });
  call("b", 1s);
  run();
  CHECK_EACH(log, (strings{"0 send 300", "50 send 250", "100 tickwheel:4", "320 send 80",
                           "370 send 30", "400 tickwheel:1", "400 drained"}));
  BOOST_TEST(pending() == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
