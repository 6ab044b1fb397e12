# What the checks share. Each runs in $work, which has the folders `source` and `consumer`.

compile() { "${CXX:-c++}" -std=c++20 "$@"; }

# build FOLDER NAME [CMAKE_ARGUMENT...]
build() {
  cmake -G Ninja -S "$1" -B "build-$2" -DCMAKE_UNITY_BUILD=ON "${@:3}"
  cmake --build "build-$2"
}

# consume NAME [CMAKE_ARGUMENT...]
consume() {
  build consumer "$@"
  "build-$1/every_tool"
  "build-$1/replaced"
}

# need_library static|shared|standalone|lean: installs it, once, and moves it to that folder.
need_library() {
  local arguments=()
  case $1 in
    shared) arguments=(-DBUILD_SHARED_LIBS=ON -DCMAKE_UNITY_BUILD=OFF) ;;
    standalone)
      need_asio 1.36
      arguments=(-DTICKWHEEL_STANDALONE_ASIO=ON "-DCMAKE_PREFIX_PATH=$asio_prefix")
      ;;
    lean)
      need_boost 1.91
      arguments=(-DTICKWHEEL_WITH_SPDLOG=OFF -DCMAKE_DISABLE_FIND_PACKAGE_spdlog=ON "${boost_arguments[@]}")
      ;;
  esac
  (
    flock 9
    [[ ! -d $1 ]] || exit 0
    build source "$1" -DTICKWHEEL_BUILD_TESTS=OFF -DTICKWHEEL_BUILD_EXAMPLES=OFF "${arguments[@]}"
    cmake --install "build-$1" --prefix "$work/$1-first"
    mv "$1-first" "$1"
  ) 9>"$1.lock"
}

# with_pkg_config ARGUMENT...: compiles against $library.
library=static
with_pkg_config() {
  local flags
  need_library "$library"
  flags=$(PKG_CONFIG_PATH=$(echo "$work/$library"/lib*/pkgconfig) pkg-config --cflags --libs tickwheel)
  read -ra flags <<<"$flags"
  compile "$@" "${flags[@]}"
}

# every_tool NAME [COMPILER_ARGUMENT...]
every_tool() {
  with_pkg_config consumer/every_tool.cpp -o "every_tool-$1" "${@:2}"
  "./every_tool-$1"
}

# refused PATTERN COMMAND...: the command fails, and says why. CMake breaks its lines anywhere.
refused() {
  local output
  if output=$("${@:2}" 2>&1); then fail "Accepted: ${*:2}"; fi
  echo "$output"
  grep -qE "$1" <<<"$(tr -s '\n ' ' ' <<<"$output")"
}

# lacks PATTERN FILE
lacks() { [[ -s $2 ]] && ! grep -E "$1" "$2"; }
