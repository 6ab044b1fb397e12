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
