#pragma once

// Chooses between Boost.Asio and standalone Asio. The rest of the library uses only the names that
// are defined here, and so is the same for both.

#include <tickwheel/detail/support/language.hpp>

#include <boost/assert.hpp>
#include <boost/config.hpp>
#include <boost/version.hpp>

// Before any of Asio: some versions use std::exchange without including it.
#include <utility>

// clang-format off
#if defined(TICKWHEEL_STANDALONE_ASIO)

#include <asio/version.hpp>
#include <system_error>

/// The path of one of Asio's headers, for `#include`. Macros in the name are expanded, and
/// `basic_waitable_timer` may be one, so ask for steady_timer.hpp in place of that header.
#define TICKWHEEL_ASIO_HEADER(name) <asio/name>  // NOLINT(bugprone-macro-parentheses)

/// One of Asio's macros, by its name without the prefix.
#define TICKWHEEL_ASIO_MACRO(name) ASIO_##name

/// The namespaces in which to specialise Asio's templates, and those of the error codes.
#define TICKWHEEL_ASIO_NAMESPACE asio
#define TICKWHEEL_SYSTEM_NAMESPACE std

/// Asio's own version, which is not Boost's: Boost 1.81 has 102600.
#define TICKWHEEL_ASIO_VERSION ASIO_VERSION

namespace asio {}

static_assert(ASIO_VERSION >= 102800, "tickwheel needs standalone Asio 1.28 or later");

/// Defined where Asio lacks its deprecated members, by choice or because it has dropped them.
#if defined(ASIO_NO_DEPRECATED) || ASIO_VERSION >= 103300
#define TICKWHEEL_ASIO_NO_DEPRECATED
#endif

#else

#include <boost/asio/version.hpp>
#include <boost/system/error_code.hpp>
#include <boost/system/system_error.hpp>

#define TICKWHEEL_ASIO_HEADER(name) <boost/asio/name>  // NOLINT(bugprone-macro-parentheses)
#define TICKWHEEL_ASIO_MACRO(name) BOOST_ASIO_##name
#define TICKWHEEL_ASIO_NAMESPACE boost::asio
#define TICKWHEEL_SYSTEM_NAMESPACE boost::system
#define TICKWHEEL_ASIO_VERSION BOOST_ASIO_VERSION

namespace boost::asio {}

static_assert(BOOST_VERSION >= 108100, "tickwheel needs Boost 1.81 or later");

#if defined(BOOST_ASIO_NO_DEPRECATED) || BOOST_ASIO_VERSION >= 103300
#define TICKWHEEL_ASIO_NO_DEPRECATED
#endif

#endif
// clang-format on

namespace tickwheel::detail {

namespace asio = ::TICKWHEEL_ASIO_NAMESPACE;
namespace sys = ::TICKWHEEL_SYSTEM_NAMESPACE;
using sys::error_code;
using sys::system_error;

}  // namespace tickwheel::detail
