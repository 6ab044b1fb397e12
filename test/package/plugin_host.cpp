// Exits with 0 if two shared objects see one service and one error category.

#include <utility>

#include <boost/asio/io_context.hpp>

std::size_t first_plugin(boost::asio::io_context& io, boost::system::error_code& ec);
std::size_t second_plugin(boost::asio::io_context& io, boost::system::error_code& ec);

int main() {
  boost::asio::io_context io;
  boost::system::error_code first;
  boost::system::error_code second;
  return first_plugin(io, first) == 1 && second_plugin(io, second) == 2 && first == second ? 0 : 1;
}
