// Login sessions that expire unless they are used, kept in a delay_queue.

#include <tickwheel/delay_queue.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <iostream>
#include <string>

namespace asio = boost::asio;
using namespace std::chrono_literals;

namespace {

// [delay_queue]
asio::awaitable<void> expire_sessions() {
  tickwheel::delay_queue<std::string> sessions(co_await asio::this_coro::executor);
  const tickwheel::delay_key ada = sessions.push_after(100ms, "ada");
  const tickwheel::delay_key brian = sessions.push_after(100ms, "brian");
  sessions.push_after(100ms, "grace");

  sessions.reschedule_after(ada, 200ms);  // She made a request.
  if (const auto user = sessions.take(brian)) std::cout << *user << " logged out\n";

  while (!sessions.empty()) {
    const std::string user = co_await sessions.async_pop(asio::use_awaitable);
    std::cout << user << "'s session expired\n";
  }

  // A key is safe to use after its value has left the queue.
  if (!sessions.reschedule_after(ada, 200ms)) std::cout << "ada must log in again\n";
}
// [/delay_queue]

}  // namespace

int main() {
  asio::io_context io;
  asio::co_spawn(io, expire_sessions(), [](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
  });
  io.run();
}
