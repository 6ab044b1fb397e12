#pragma once

// Lets the same programs be built for either Asio, under the names that its own users write.

#if defined(TICKWHEEL_STANDALONE_ASIO)

#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>

#include <system_error>

using std::error_code;
using std::system_error;

#else

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/system/system_error.hpp>

namespace asio = boost::asio;
using boost::system::error_code;
using boost::system::system_error;

#endif
