// A server that reaps one silent client. Exits with 0 if it did so, and not early.

#include <tickwheel/tickwheel.hpp>

#include "either_asio.hpp"

#if defined(BOOST_ASIO_SEPARATE_COMPILATION)
#include <boost/asio/impl/src.hpp>
#endif

int main() {
  using asio::ip::tcp;
  using namespace std::chrono_literals;

  asio::io_context io;
  tickwheel::idle_reaper reaper(io, {.all_idle = 20ms});
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  tcp::socket client(io);
  client.connect(acceptor.local_endpoint());
  tickwheel::timed_stream<tcp::socket> connection(acceptor.accept());

  const auto start = std::chrono::steady_clock::now();
  tickwheel::idle_watch watch = reaper.watch([&](tickwheel::idle_event /*event*/) {
    connection.close();
    watch.reset();
  });
  std::array<char, 1> byte{};
  connection.async_read_some(asio::buffer(byte), [](error_code /*ec*/, std::size_t /*size*/) {});
  error_code result;
  client.async_read_some(
      asio::buffer(byte),
      tickwheel::timeout(30s, [&](error_code ec, std::size_t /*size*/) { result = ec; }));
  io.run();
  return result == asio::error::eof && std::chrono::steady_clock::now() >= start + 20ms ? 0 : 1;
}
