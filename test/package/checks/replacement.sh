# replace_steady_timer in a program of several parts.

replace=(-include tickwheel/replace_steady_timer.hpp)

precompiled_header() {
  need_library static
  CXX=g++ build consumer/precompiled precompiled "-DCMAKE_PREFIX_PATH=$work/static" -DCMAKE_UNITY_BUILD=OFF |
    tee precompiled.out
  # With -H, GCC marks each precompiled header that it uses.
  (($(grep -c '^! .*cmake_pch' precompiled.out) == 2))
  build-precompiled/every_tool
  build-precompiled/reusing
}

# Units with and without the replacement may each have streams of their own, but cannot share one.
partly_replaced() {
  local stream
  need_library static
  compile -c consumer/unreplaced_streams.cpp -o unreplaced_streams.o
  with_pkg_config -c consumer/replaced_streams.cpp "${replace[@]}" -ffunction-sections -o replaced_streams.o
  local link=(with_pkg_config {un,}replaced_streams.o -lssl -lcrypto -Wl,--gc-sections -o streams)
  "${link[@]}"
  ./streams
  for stream in tcp websocket tls; do
    refused "undefined.*use_$stream.*steady_timer_on_tickwheel" "${link[@]}" "-Wl,-u,share_$stream"
  done
}

# The same for a timer.
shared_timer() {
  need_library static
  compile -c consumer/unreplaced.cpp -o unreplaced.o
  local program=(with_pkg_config consumer/replaced.cpp unreplaced.o -o mixed)
  "${program[@]}" -DWITH_UNREPLACED "${replace[@]}"
  ./mixed
  refused 'undefined.*use_timer' "${program[@]}" -DSHARES_A_TIMER "${replace[@]}"
  refused 'must come before Asio' "${program[@]}" -include boost/asio.hpp "${replace[@]}"
}
