#pragma once

#include <tickwheel/detail/support/asio_choice.hpp>

#if defined(TICKWHEEL_STANDALONE_ASIO)
#include <asio.hpp>
#else
#include <boost/asio.hpp>
#endif
#include TICKWHEEL_ASIO_HEADER(experimental/awaitable_operators.hpp)
#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <chrono>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <thread>
#include <vector>
