# A program that disagrees with the built library gets an error that names the cause.

other_headers() {
  need_library static
  cp -r static/include other
  sed -i 's/fingerprint = 0x/fingerprint = 1 ^ 0x/' other/tickwheel/detail/support/fingerprint.hpp
  refused 'undefined.*library_built_from_these_headers' \
    with_pkg_config -Iother consumer/replaced.cpp -o other/program
}

# The same spdlog under another version number, as the compiler, CMake and pkg-config each see it.
other_spdlog() {
  need_library static
  mkdir -p renumbered/spdlog
  printf '#define SPDLOG_VER_%s\n' 'MAJOR 1' 'MINOR 99' 'PATCH 0' >renumbered/spdlog/version.h
  refused 'undefined.*needs_library_built_with_spdlog<1, 99>' \
    with_pkg_config -Irenumbered consumer/replaced.cpp -o renumbered/program
  refused 'undefined.*TICKWHEEL_WITH_SPDLOG_off' \
    with_pkg_config -DTICKWHEEL_NO_SPDLOG consumer/replaced.cpp -o renumbered/program

  local name
  for name in spdlog fmt; do
    printf '%s\n' 'add_library(spdlog::spdlog INTERFACE IMPORTED)' "set(${name}_VERSION 1.99.0)" \
      >"renumbered/$name.cmake"
    refused "built with $name [0-9.]+, and the project uses 1.99.0" build consumer "other-$name" \
      "-DCMAKE_PREFIX_PATH=$work/static" "-DCMAKE_PROJECT_INCLUDE=$work/renumbered/$name.cmake"
  done

  printf '%s\n' 'Name: spdlog' 'Description: Renumbered' 'Version: 1.99.0' >renumbered/spdlog.pc
  refused 'spdlog < ' env "PKG_CONFIG_PATH=$work/renumbered:$(echo "$work"/static/lib*/pkgconfig)" \
    pkg-config --print-errors --libs tickwheel
}

# Each way of using a library with the other Asio is an error that names the option.
other_asio() {
  need_library standalone
  local boost=(-Istandalone/include -isystem "$asio_prefix/include")
  local standalone=("${boost[@]}" -DTICKWHEEL_STANDALONE_ASIO)
  local replace=(-include tickwheel/replace_steady_timer.hpp -fsyntax-only)
  refused TICKWHEEL_STANDALONE_ASIO=ON compile "${boost[@]}" "${replace[@]}" -xc++ - \
    <<<'#include <asio/steady_timer.hpp>'
  refused TICKWHEEL_STANDALONE_ASIO=OFF compile "${standalone[@]}" "${replace[@]}" consumer/unreplaced.cpp
  compile "${standalone[@]}" "${replace[@]}" -DTICKWHEEL_ALLOW_OTHER_ASIO consumer/unreplaced.cpp

  local use
  for use in 'wheel_timer timer(io)' 'wheel_timer timer(io.get_executor(), std::chrono::seconds(1))' \
    'idle_timer timer(asio::any_io_executor(io.get_executor()), std::chrono::seconds(1))'; do
    printf '%s\n' '#include <tickwheel/'{idle,wheel}'_timer.hpp>' '#include <asio/any_io_executor.hpp>' \
      '#include <asio/io_context.hpp>' "void use(asio::io_context& io) { tickwheel::$use; }" >other_asio.cpp
    refused 'error[^|]*TICKWHEEL_STANDALONE_ASIO=ON' compile "${boost[@]}" -fsyntax-only other_asio.cpp
  done

  library=standalone refused 'undefined.*TICKWHEEL_STANDALONE_ASIO_off' \
    with_pkg_config -Wp,-UTICKWHEEL_STANDALONE_ASIO consumer/replaced.cpp -o other-asio
  refused 'built with TICKWHEEL_STANDALONE_ASIO=ON' build consumer other-asio \
    "-DCMAKE_PREFIX_PATH=$work/standalone" -DTICKWHEEL_STANDALONE_ASIO=OFF
  refused 'needs standalone Asio 1.28 or later; found: none' build source no-asio \
    -DTICKWHEEL_STANDALONE_ASIO=ON "-DTICKWHEEL_ASIO_INCLUDE_DIR=$work/consumer"
}
