// Hides the macros of Qt and <windows.h> that have the names of ordinary identifiers, until
// pop_macros.hpp. A public header includes this first and that last, so pairs nest and neither has
// an include guard.

#include <tickwheel/detail/support/language.hpp>

#pragma push_macro("emit")
#pragma push_macro("max")
#pragma push_macro("min")
#pragma push_macro("signals")
#pragma push_macro("slots")
#undef emit
#undef max
#undef min
#undef signals
#undef slots

// GCC 12 takes it amiss if the frame of a coroutine in a header holds a user's lambda.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsubobject-linkage"
#endif
