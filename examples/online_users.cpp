// Who is online, kept in an expiring_map.

#include <tickwheel/async_sleep.hpp>
#include <tickwheel/expiring_map.hpp>

#include <boost/asio/io_context.hpp>

#include <iostream>
#include <string>

namespace asio = boost::asio;
using namespace std::chrono_literals;

// [expiring_map]
struct session {
  int requests = 0;
};

int main() {
  asio::io_context io;
  tickwheel::expiring_map<std::string, session> online(
      io, 100ms, [&online](const std::string& user, const session& ended) {
        std::cout << user << "'s session ended, requests: " << ended.requests << '\n';
        // The user may have come back since that session expired.
        if (!online.contains(user)) std::cout << user << " is offline\n";
      });

  // Each request renews the user's session, or starts one.
  for (const char* user : {"ada", "brian", "ada"}) ++online.touch_or_emplace(user)->requests;
  online.insert_or_assign("grace", session(), 1h);  // She ticked "remember me".
  if (online.erase("brian")) std::cout << "brian logged out\n";

  tickwheel::async_sleep(io, 300ms, [&online](boost::system::error_code) {
    for (const auto& [user, unfinished] : online.close()) std::cout << "saving " << user << '\n';
  });
  io.run();  // Returns once the map is closed.
}
// [/expiring_map]
