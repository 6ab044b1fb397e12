# Sourced by the run scripts. Installs missing Debian or Ubuntu packages, and never removes one.

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
repository=$PWD

# Stages run side by side, but a package manager runs once at a time.
alone() { flock "$repository/cmake/packages.sh" "$@"; }

installed() { [[ $(dpkg-query -W -f='${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

as_root() { if ((EUID == 0)); then alone "$@"; else alone sudo "$@"; fi; }

refresh_package_lists() {
  [[ -n ${package_lists_fresh-} ]] || as_root apt-get update -qq
  package_lists_fresh=1
}

# need_packages NAME...
need_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. Needed, by their Debian names: $*"
    return
  fi
  local name missing=()
  for name in "$@"; do installed "$name" || missing+=("$name"); done
  ((${#missing[@]})) || return 0
  echo "Installing: ${missing[*]}"
  refresh_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-remove --no-install-recommends "${missing[@]}" >/dev/null || {
    echo "Could not install ${missing[*]}. If that needs a package removed (Boost 1.74's -dev" \
      "packages conflict with newer ones), remove it yourself, or set Boost_ROOT." >&2
    return 1
  }
}

# unpack_packages DIRECTORY NAME...: for those that could not be installed without removing others.
unpack_packages() {
  [[ ! -d $1/usr ]] || return 0
  echo "Unpacking into $1: ${*:2}"
  refresh_package_lists
  mkdir -p "$1"
  (cd "$1" && apt-get download -qq "${@:2}" && for file in *.deb; do dpkg -x "$file" .; done)
}

# need_conda PREFIX PACKAGE=VERSION...: for versions that the system's packages do not offer.
need_conda() (
  flock 9
  [[ ! -d $1/include ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, or put ${*:2} from conda-forge in $1 yourself." >&2
    return 1
  fi
  echo "Installing into $1: ${*:2}"
  micromamba create -q -y -p "$1" --override-channels -c conda-forge "${@:2}"
) 9<"$repository/cmake/packages.sh"

# need_asio VERSION: standalone Asio, whose prefix it leaves in asio_prefix.
need_asio() {
  asio_prefix=$repository/build/asio-$1
  need_conda "$asio_prefix" "asio=$1"
}

# need_boost VERSION: another Boost. It leaves the arguments that CMake needs in boost_arguments.
need_boost() {
  local prefix=$repository/build/boost-$1
  # Its libraries need the C++ runtime that comes with them.
  boost_arguments=("-DBoost_ROOT=$prefix" "-DCMAKE_EXE_LINKER_FLAGS=-L$prefix/lib -Wl,-rpath,$prefix/lib")
  need_conda "$prefix" "libboost-devel=$1"
}

# The newest version, from 1.81 on, among the libboost1.N-dev names on standard input.
newest_boost() { sed -nE 's/^libboost1\.(8[1-9]|9[0-9])-dev.*/1.\1/p' | sort -V | tail -n 1; }

# need_toolchain [BOOST_LIBRARY...]: what the library needs, and compiled Boost libraries.
need_toolchain() {
  local name version packages=(g++ cmake ninja-build libspdlog-dev)
  if ! command -v apt-get >/dev/null; then
    packages+=("libboost-dev (1.81 or later)" "${@/#/libboost-}")
  elif [[ -z ${Boost_ROOT-} ]]; then
    version=$(dpkg-query -W -f='${db:Status-Status} ${Package}\n' |
      sed -n 's/^installed //p' | newest_boost)
    if [[ -z $version ]]; then
      refresh_package_lists
      version=$(apt-cache pkgnames libboost1. | newest_boost)
    fi
    if [[ -z $version ]]; then
      echo "This system's packages offer no Boost 1.81 or later. Install one and set Boost_ROOT." >&2
      return 1
    fi
    packages+=("libboost$version-dev")
    for name in "$@"; do packages+=("libboost-$name$version-dev"); done
  fi
  need_packages "${packages[@]}"
}
