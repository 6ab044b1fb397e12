# Settings of Asio and of the compiler, under each of which every tool works.

ts_executor() { every_tool ts -DBOOST_ASIO_USE_TS_EXECUTOR_AS_DEFAULT; }
no_threads_or_rtti() { every_tool bare -DBOOST_ASIO_DISABLE_THREADS -fno-rtti; }
handler_tracking() { every_tool tracking -DBOOST_ASIO_ENABLE_HANDLER_TRACKING; }
custom_tracking() { every_tool tracker -Iconsumer '-DBOOST_ASIO_CUSTOM_HANDLER_TRACKING="tracker.hpp"'; }
separate_asio() { every_tool asio -DBOOST_ASIO_SEPARATE_COMPILATION; }
debug_containers() { every_tool debug -D_GLIBCXX_DEBUG; }
no_deprecated_api() { every_tool modern -DBOOST_ASIO_NO_DEPRECATED; }

separate_compilation() {
  echo '#include <tickwheel/src.hpp>' >src.cpp
  every_tool separate src.cpp -DTICKWHEEL_SEPARATE_COMPILATION
}

# MSVC ignores [[no_unique_address]]. This changes the standard library's layout too, so the library
# is built in the same way, and without the system's spdlog.
msvc_layout() {
  printf '#include "%s"\n' source/src/*/*.cpp >msvc_library.cpp
  compile -Dno_unique_address=maybe_unused -DTICKWHEEL_NO_SPDLOG -Isource/include -pthread \
    msvc_library.cpp consumer/every_tool.cpp -o every_tool-msvc
  ./every_tool-msvc
}

# Only linked: this Boost's io_uring is not safe on several threads.
io_uring() {
  with_pkg_config consumer/every_tool.cpp -o every_tool-uring \
    -DBOOST_ASIO_HAS_IO_URING -DBOOST_ASIO_DISABLE_EPOLL -luring
}
