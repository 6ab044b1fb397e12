// Brings back what push_macros.hpp hid.

#pragma pop_macro("emit")
#pragma pop_macro("max")
#pragma pop_macro("min")
#pragma pop_macro("signals")
#pragma pop_macro("slots")

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif
