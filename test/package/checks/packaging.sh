# The ways of getting the library into a project.

find_package_static() {
  need_library static
  consume found-static "-DCMAKE_PREFIX_PATH=$work/static"
}

find_package_shared() {
  need_library shared
  consume found-shared "-DCMAKE_PREFIX_PATH=$work/shared"
}

shared_subdirectory() { consume included "-DFROM_DIRECTORY=$work/source" -DBUILD_SHARED_LIBS=ON; }

fetch_content() {
  cp -r source repository
  git -C repository init -q -b main
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@localhost commit -qm source
  consume fetched "-DFROM_GIT=file://$work/repository"
}

cpack_archive() {
  need_library static
  cpack --config build-static/CPackConfig.cmake -B archive
  mkdir unpacked
  tar -xf archive/*.tar.gz -C unpacked --strip-components 1
  consume unpacked "-DCMAKE_PREFIX_PATH=$work/unpacked"
}

soname() {
  local fingerprint
  need_library shared
  fingerprint=$(grep -oP 'fingerprint = 0x\K\w+' source/include/tickwheel/detail/support/fingerprint.hpp)
  readelf -d shared/lib*/libtickwheel.so | grep "SONAME.*libtickwheel\.so\.[0-9.]*\.$fingerprint]"
}

# The consumer is told neither which Asio it is, nor where.
standalone_find_package() {
  need_library standalone
  consume found-standalone "-DCMAKE_PREFIX_PATH=$work/standalone"
}

standalone_subdirectory() {
  need_asio 1.36
  consume included-standalone "-DFROM_DIRECTORY=$work/source" -DTICKWHEEL_STANDALONE_ASIO=ON \
    "-DOWN_ASIO=$asio_prefix/include"
}

standalone_pkg_config() {
  library=standalone every_tool standalone -MD -MF standalone.d
  lacks 'boost/(asio|system|beast)' standalone.d
}

# This library also has a Boost of its own, which only pkg-config tells the compiler of.
without_spdlog() {
  library=lean every_tool lean -MD -MF lean.d 2>lean.err || { cat lean.err && false; }
  grep -x 'tickwheel: refused 1 wait.*' lean.err
  grep -q 'boost-1.91/include/boost/asio/io_context.hpp' lean.d
  lacks '/(spdlog|fmt)/' lean.d
  lacks spdlog lean/lib*/pkgconfig/tickwheel.pc
  cmake -G Ninja -S consumer -B build-found-lean "-DCMAKE_PREFIX_PATH=$work/lean" \
    -DCMAKE_DISABLE_FIND_PACKAGE_spdlog=ON "${boost_arguments[@]}"
}

hidden_visibility() {
  local name
  for name in first second; do
    with_pkg_config consumer/plugin.cpp -fvisibility=hidden -fPIC -shared \
      -Wl,--exclude-libs,ALL "-DPLUGIN=${name}_plugin" -o "lib$name.so"
  done
  with_pkg_config consumer/plugin_host.cpp -L. -lfirst -lsecond -Wl,-rpath,"$work" -o host
  ./host
}

headers_alone() {
  local header
  for header in source/include/tickwheel/*.hpp; do
    [[ $header != */src.hpp ]] || continue
    echo "#include <tickwheel/${header##*/}>" | compile -Isource/include -fsyntax-only -xc++ -
    [[ $header == */@(tickwheel|replace_steady_timer).hpp ]] ||
      grep "/${header##*/}>" source/include/tickwheel/tickwheel.hpp
  done
}
