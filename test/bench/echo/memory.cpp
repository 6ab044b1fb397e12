#include "echo/memory_stream.hpp"
#include "echo/rounds.hpp"

namespace bench {
namespace {

class memory_connection {
 public:
  explicit memory_connection(asio::io_context& io) : stream_(io) {}

  memory_stream& stream() { return stream_; }
  void send() { stream_.feed(sizeof(message)); }
  bool receive() { return stream_.take_written() == sizeof(message); }

 private:
  memory_stream stream_;
};

figures echo_in_memory(std::size_t count) {
  server host;
  std::deque<memory_connection> connections;
  for (std::size_t i = 0; i < count; ++i) connections.emplace_back(host.io);
  return compare(host, connections, common_methods<memory_connection>(), scaled(35));
}

const suite registered([] { add("echo/memory", 8'000, echo_in_memory, 1); });

}  // namespace
}  // namespace bench
