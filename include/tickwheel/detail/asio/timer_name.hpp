#pragma once

// Gives Asio's timer template another name for the linker. Its members then cannot be confused with
// those in a translation unit that keeps Asio's timer, and passing a timer between the two fails to
// link.
//
// Both Asios use that name, so this is also where a timer of the wrong one is noticed, which would
// otherwise stay off the wheel without a word. Each Asio defines a guard macro, as nothing, just
// before it first declares the template. The other Asio's guard is pasted into the new name.

// clang-format off
#if defined(TICKWHEEL_STANDALONE_ASIO)
#if defined(ASIO_BASIC_WAITABLE_TIMER_FWD_DECL)
#define TICKWHEEL_COMES_AFTER_ASIO
#endif
#define TICKWHEEL_OTHER_GUARD BOOST_ASIO_BASIC_WAITABLE_TIMER_FWD_DECL
#define TICKWHEEL_OTHER_TIMER_ERROR _Pragma("GCC error \"tickwheel was built for standalone Asio, so it cannot replace Boost.Asio's steady_timer. Build it with TICKWHEEL_STANDALONE_ASIO=OFF, or define TICKWHEEL_ALLOW_OTHER_ASIO to leave that timer as it is.\"")
#else
#if defined(BOOST_ASIO_BASIC_WAITABLE_TIMER_FWD_DECL)
#define TICKWHEEL_COMES_AFTER_ASIO
#endif
#define TICKWHEEL_OTHER_GUARD ASIO_BASIC_WAITABLE_TIMER_FWD_DECL
#define TICKWHEEL_OTHER_TIMER_ERROR _Pragma("GCC error \"tickwheel was built for Boost.Asio, so it cannot replace standalone Asio's steady_timer. Build it with TICKWHEEL_STANDALONE_ASIO=ON, or define TICKWHEEL_ALLOW_OTHER_ASIO to leave that timer as it is.\"")
#endif

#if defined(TICKWHEEL_COMES_AFTER_ASIO)
#error "tickwheel/replace_steady_timer.hpp must come before Asio; link its CMake target, or force it in"
#endif

#define basic_waitable_timer basic_waitable_timer_on_tickwheel

#if !defined(TICKWHEEL_ALLOW_OTHER_ASIO)
// The error brings back the plain definition above, so that it is given only once.
#pragma push_macro("basic_waitable_timer")
#undef basic_waitable_timer
#define basic_waitable_timer TICKWHEEL_TIMER_NAME(TICKWHEEL_OTHER_GUARD)
#define TICKWHEEL_TIMER_NAME(guard) TICKWHEEL_PASTE_TIMER_NAME(guard)
#define TICKWHEEL_PASTE_TIMER_NAME(guard) TICKWHEEL_TIMER_##guard
#define TICKWHEEL_TIMER_ASIO_BASIC_WAITABLE_TIMER_FWD_DECL basic_waitable_timer_on_tickwheel
#define TICKWHEEL_TIMER_BOOST_ASIO_BASIC_WAITABLE_TIMER_FWD_DECL basic_waitable_timer_on_tickwheel
#define TICKWHEEL_TIMER_ TICKWHEEL_OTHER_TIMER_ERROR _Pragma("pop_macro(\"basic_waitable_timer\")") basic_waitable_timer_on_tickwheel
#endif
// clang-format on
