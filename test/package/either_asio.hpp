#pragma once

// Lets the same programs be built for either Asio, under the names that its own users write.

#if defined(TICKWHEEL_STANDALONE_ASIO)

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/steady_timer.hpp>

#include <system_error>

using std::error_code;

#else

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>

namespace asio = boost::asio;
using boost::system::error_code;

#endif
