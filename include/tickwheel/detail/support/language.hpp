#pragma once

// A compiler goes on after `#error`, and buries it under hundreds more. It stops at a missing file.
#if (defined(_MSVC_LANG) ? _MSVC_LANG : __cplusplus) <= 201703L
#include <tickwheel needs C++20: compile with -std=c++20 or later>
#elif !defined(__cpp_exceptions) && !defined(_CPPUNWIND)
#include <tickwheel needs exceptions: compile without -fno-exceptions>
#endif
