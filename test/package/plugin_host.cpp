// Exits with 0 if two shared objects see one service and one error category, and keep keys apart.

#include <tickwheel/delay_queue.hpp>

using boost::system::error_code;
using queue_ptr = std::unique_ptr<tickwheel::delay_queue<int>>;

std::size_t first_plugin(boost::asio::io_context& io, error_code& ec, queue_ptr& queue);
std::size_t second_plugin(boost::asio::io_context& io, error_code& ec, queue_ptr& queue);

int main() {
  boost::asio::io_context io;
  error_code first;
  error_code second;
  queue_ptr one;
  queue_ptr other;
  if (first_plugin(io, first, one) != 1 || second_plugin(io, second, other) != 2) return 1;
  const tickwheel::delay_key key = one->push_after(std::chrono::hours(1), 1);
  other->push_after(std::chrono::hours(1), 2);
  return first == second && !other->erase(key) && one->erase(key) == 1 ? 0 : 1;
}
