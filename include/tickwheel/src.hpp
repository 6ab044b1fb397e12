#pragma once

#include <tickwheel/detail/support/push_macros.hpp>

/// \file
/// To compile faster, define `TICKWHEEL_SEPARATE_COMPILATION` for a whole program, and include this
/// in exactly one of its source files. That file then holds the code that drives the wheel on Asio,
/// which every file would otherwise compile for itself.

#if !defined(TICKWHEEL_SEPARATE_COMPILATION)
#error \
    "<tickwheel/src.hpp> needs TICKWHEEL_SEPARATE_COMPILATION to be defined for the whole program"
#endif

#include <tickwheel/detail/asio/driver_impl.hpp>
#include <tickwheel/detail/asio/executor_wait_impl.hpp>
#include <tickwheel/detail/asio/strand_wait_impl.hpp>

#include <tickwheel/detail/support/pop_macros.hpp>
