#pragma once

// Gives other names for the linker to the classes of Asio and Boost that hold a `steady_timer`, as
// timer_name.hpp does for the timer. They have another layout once it is replaced. With the tag, a
// unit that keeps Asio's timer has its own copy of their code, and passing one to it fails to link.
//
// The tag also reaches a variable or a function whose own name would not show the type.

#include <tickwheel/detail/support/asio_choice.hpp>

#include TICKWHEEL_ASIO_HEADER(detail/config.hpp)

#if __has_cpp_attribute(gnu::abi_tag)

// clang-format off
#define TICKWHEEL_TAGGED [[gnu::abi_tag("steady_timer_on_tickwheel")]]

namespace TICKWHEEL_ASIO_NAMESPACE {
#if defined(BOOST_ASIO_INLINE_NAMESPACE_BEGIN) || defined(ASIO_INLINE_NAMESPACE_BEGIN)
TICKWHEEL_ASIO_MACRO(INLINE_NAMESPACE_BEGIN)
#endif

template <class, class, class> class TICKWHEEL_TAGGED basic_waitable_timer_on_tickwheel;

namespace ssl {
template <class> class TICKWHEEL_TAGGED stream;
namespace detail {
struct TICKWHEEL_TAGGED stream_core;
template <class, class, class> class TICKWHEEL_TAGGED io_op;
}  // namespace detail
}  // namespace ssl

#if defined(BOOST_ASIO_INLINE_NAMESPACE_BEGIN) || defined(ASIO_INLINE_NAMESPACE_BEGIN)
TICKWHEEL_ASIO_MACRO(INLINE_NAMESPACE_END)
#endif
}  // namespace TICKWHEEL_ASIO_NAMESPACE

#if !defined(TICKWHEEL_STANDALONE_ASIO)
namespace boost::beast {
template <class, class, class> class TICKWHEEL_TAGGED basic_stream;
namespace detail { struct TICKWHEEL_TAGGED stream_base; }
namespace websocket { template <class, bool> class TICKWHEEL_TAGGED stream; }
#if BOOST_VERSION < 108600
template <class> class TICKWHEEL_TAGGED ssl_stream;
#else
template <class> struct TICKWHEEL_TAGGED ssl_stream;
#endif
}  // namespace boost::beast

namespace boost::redis { class TICKWHEEL_TAGGED connection; }
#endif

#undef TICKWHEEL_TAGGED
// clang-format on

#endif
